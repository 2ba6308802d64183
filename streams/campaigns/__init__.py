"""Campaigns: from a list of seeds to an audience that a bidder can use, and its measurement."""
