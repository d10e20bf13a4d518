"""Past these, a file or a schema is refused."""

MAX_DEPTH = 100
MAX_FIELDS = 10_000
MAX_RECORD_BYTES = 64 << 20
