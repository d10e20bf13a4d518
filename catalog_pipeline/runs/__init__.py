"""Runs of a whole workspace, whoever starts them, and the scan of any path."""
