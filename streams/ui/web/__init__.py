"""The web views, on a worker or on an embedded store."""
