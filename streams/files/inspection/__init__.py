"""What the first events of a file say about how to read it, for tables and JSON alike."""
