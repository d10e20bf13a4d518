"""The words that every other folder shares. No I/O."""
