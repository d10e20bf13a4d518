"""Kafka: reading and writing the messages of topics, and decoding them."""
