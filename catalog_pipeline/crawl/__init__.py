"""The crawler: three flows turn a source into datasets and snapshots, whatever the format."""
