"""Helps a person to write a mapping: suggestions, drafts and trials."""
