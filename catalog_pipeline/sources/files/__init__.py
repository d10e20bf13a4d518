"""Listing, opening and atomically publishing files."""
