"""Known values: the personal values of a source, and the search for them in the text that is kept."""
