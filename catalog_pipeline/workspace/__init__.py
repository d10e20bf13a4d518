"""A workspace: its `catalog.yaml`, its keys, its schema repository and the files that `init` writes."""
