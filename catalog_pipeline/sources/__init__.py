"""Access to the places where data lies: folders, stores, HTTP servers and Kafka topics."""
