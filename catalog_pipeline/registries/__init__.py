"""Where schemas are kept: Confluent, Glue, a folder, and our own repository."""
