"""The types and helpers that every other folder shares. They do no I/O."""
