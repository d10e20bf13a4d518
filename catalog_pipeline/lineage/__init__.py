"""Mappings turn schema annotations into OpenLineage facets and events."""
