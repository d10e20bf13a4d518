"""Runs kJQ expressions, in a confined process."""
