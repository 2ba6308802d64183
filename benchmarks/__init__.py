"""geosim timed beside other engines."""
