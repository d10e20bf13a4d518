"""The crawl of a source of Kafka topics."""
