"""What is kept current from the store and published: neighbour lists, audiences and households."""
