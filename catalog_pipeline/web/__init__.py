"""The HTTP API and the console. Both are thin layers over the other packages."""
