"""What Delta and Iceberg tables share: Parquet files, and metadata that says which of their rows count."""
