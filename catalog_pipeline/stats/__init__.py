"""A column of text -> its type and its metrics."""
