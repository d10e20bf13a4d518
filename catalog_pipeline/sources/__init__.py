"""Where data lies: folders, stores, HTTP and topics."""
