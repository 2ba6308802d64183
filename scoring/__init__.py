"""The geosimilarity network as pure array code: no I/O, and no imports from `streams`."""
