"""The named pipelines of `catalog.yaml`, between files and topics."""
