"""What an event may become: its canonical ids and location, its privacy signals, and its verdict."""
