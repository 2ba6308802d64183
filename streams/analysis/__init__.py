"""Studies, places, their reports, and generated traffic."""
