"""Arrow data as chunks, for Parquet and for flows that give tables."""
