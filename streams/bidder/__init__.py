"""What runs inside a bidder."""
