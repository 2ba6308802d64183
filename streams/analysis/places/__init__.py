"""The second paper: cities, the files that name them, and reports on where their people go."""
