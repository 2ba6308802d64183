"""Events as columns of raw values, which the readers fill and the rules judge."""
