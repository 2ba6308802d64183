"""What is kept current from the store and published: neighbour lists and audiences."""
