"""The workspace that `init` writes."""
