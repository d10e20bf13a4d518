"""`catalog.yaml`, and the use cases that the command line and Dagster both call."""
