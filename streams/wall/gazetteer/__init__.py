"""The world's cities, by position and by name."""
