"""From canonical ids, locations and publishers to keyed hashes."""
