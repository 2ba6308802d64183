"""Sizes past which the wall refuses without reading on. docs/events.md states them."""

EVENT_BYTES = 1 << 20
RECORD_BYTES = 16 << 20
"""Also the limit after inflating."""
RECORD_EVENTS = 100_000
NESTING = 640
"""Below the depth at which any Python gives up, so that no verdict depends on the caller's stack."""
ID_CHARS = 512
PRIVACY_CHARS = 8192
ADDRESS_CHARS = 1024
COUNT = 1_000_000_000
