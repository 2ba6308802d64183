"""Event files, data frames and id lists as people have them, read through the wall's rules."""
