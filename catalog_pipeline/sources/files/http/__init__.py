"""Files, folders and JSON endpoints over HTTP(S), which are only read."""
