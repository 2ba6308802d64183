"""The sizes past which a call is refused, so that none takes 1 GB. docs/web.md states them."""

MOST_IDS = 1_200_000
"""In all the lists of one call together. It leaves room above a round million."""
MOST_LOOK_UPS = 200_000
"""Devices whose neighbours one call asks for."""
MOST_NEIGHBOURS = 2_000_000
MOST_MEMBERS = 3_000_000
"""In one answer. Each takes 200 to 250 bytes, as an object and as JSON."""
MOST_SEEDS = 2_000_000
"""Of a campaign, listed or found by its rules. A worker keeps a list for each."""
MOST_MEASURED_LINKS = 5_000_000
"""A holdout or a measurement needs all of a campaign's links at once."""
MOST_CITY_LISTS = 10_000
"""Judging similar cities takes a byte for each list and origin."""
BODY_BYTES = 64 << 20
"""Of a call that takes lists of ids or a file."""
SMALL_BODY_BYTES = 1 << 20
"""Of any other call, and of every call with the read-only token."""
