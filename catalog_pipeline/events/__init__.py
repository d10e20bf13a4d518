"""Filters, transforms and statistics over typed events, whatever format they came in."""
