"""Masking: it writes checked, masked copies of files, by the catalog and a policy."""
