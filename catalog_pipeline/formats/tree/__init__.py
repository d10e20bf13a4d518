"""The one gather-and-scatter of the formats whose records are trees of Python values."""
