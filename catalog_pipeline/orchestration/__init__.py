"""Dagster assets, jobs, schedules and sensors: a thin layer over the workspace's use cases."""
