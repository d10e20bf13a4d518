"""The use cases of typed events: conversions, statistics, single payloads and named pipelines."""
