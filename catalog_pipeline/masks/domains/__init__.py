"""The values that a field's constraints admit, and ways to find one for a mask that they do not."""
