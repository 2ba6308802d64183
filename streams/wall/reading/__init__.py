"""From JSON records to columns of events."""
