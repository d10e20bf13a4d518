"""Volumes: one interface to list, read and write files, with a class for each kind of storage."""
