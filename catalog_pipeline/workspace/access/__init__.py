"""Who may do what over HTTP, and the record of what was done."""
