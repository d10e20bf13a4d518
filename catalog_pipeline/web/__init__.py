"""The HTTP API and the console. Both are thin over the use cases in `workspace/`."""
