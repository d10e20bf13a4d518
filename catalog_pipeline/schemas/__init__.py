"""Schema languages: each turns a schema into the field tree."""
