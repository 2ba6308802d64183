"""The commands and the web views."""
