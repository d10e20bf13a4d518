"""Filters and transforms: each is checked against a type, and gives the next type."""
