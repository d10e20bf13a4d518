"""Kafka topics as a workspace's sources, and as the ends of its pipelines."""
