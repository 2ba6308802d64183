"""`geosim study`: reads a store or files, runs `scoring.studies`, and words the results."""
