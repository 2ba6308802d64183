"""The outer wall: raw events in, keyed sightings out. Raw ids and addresses stop here."""
