"""File formats: bytes to chunks of records, and back."""
