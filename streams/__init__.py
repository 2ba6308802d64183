"""Everything that moves or stores data. docs/architecture.md follows an event through it."""
