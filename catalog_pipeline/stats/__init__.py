"""Works out the type and the metrics of a column of text."""
