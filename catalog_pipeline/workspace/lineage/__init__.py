"""Registries, mappings and OpenLineage: the use cases."""
