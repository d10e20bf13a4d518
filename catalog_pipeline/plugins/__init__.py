"""The plugin pipeline: each plugin reads a dataset's snapshot and adds to its properties."""
