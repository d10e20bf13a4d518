"""Runs of a whole workspace, whoever starts them."""
