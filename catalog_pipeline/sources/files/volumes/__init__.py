"""The few things that are asked of a place that holds files, for each kind of place."""
