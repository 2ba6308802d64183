"""What the names of a table's columns, or of a JSON event's keys, say about how to read it."""
