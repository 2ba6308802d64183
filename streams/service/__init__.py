"""Each call answered once, for the Python API, the commands and the views."""
