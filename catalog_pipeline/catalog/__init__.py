"""What is read from and written to the catalog by every feature: datasets by name, history and outcomes."""
