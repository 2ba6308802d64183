"""The types that layers share: keys, sightings, frames, settings, control entries, calls and answers."""
