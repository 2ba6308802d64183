"""Everything that is not a sighting: settings, campaigns, seeds and erasures, as one log."""
