"""What geosim tells those who run it. Times are epoch milliseconds."""

from typing import Literal

from msgspec import Struct

from geosim.streams.model.answers import Neighbour
from geosim.streams.runtime.stalls import Cause

Stage = Literal["wall", "aggregation", "scoring"]
NO_KAFKA = "Kafka does not answer."
RECENT = 50
"""How many of the latest updates the dashboard can show."""


class ShardVitals(Struct):
    shard: int
    recovering: bool
    behind: int
    """Batches in its log that it has yet to apply."""
    saved_at: int
    unsaved_rows: int
    stored_rows: int
    disk_bytes: int
    newest: int | None
    """The start of the latest two-hour slot that it holds."""
    devices: int
    locations: int
    edges: int
    crowded_locations: int
    over_limit_devices: int
    device_degrees: list[int]
    """Devices with 1, 2 to 3, 4 to 7, ... locations."""
    location_degrees: list[int]
    """Locations with 1, 2 to 3, 4 to 7, ... devices."""
    busiest: dict[str, int]
    """The locations with the most devices."""


class Vitals(Struct):
    """One process. Its totals start at 0 when it does."""

    worker: str
    problem: str | None = None
    """Why some or all of the figures are missing, or why work is stalled."""
    shards: list[ShardVitals] = []
    lags: dict[str, int] = {}
    """Records that the wall has yet to read, by `topic/partition`."""
    paused: int = 0
    """Input partitions that are paused, as all their records were malformed."""
    read_at: int | None = None
    """When the newest record that the wall has read was published."""
    totals: dict[Stage, int] = {}
    """Events judged, rows applied and updates published."""
    history: dict[Stage, list[int]] = {}
    """The same for each of the last whole seconds, oldest first."""
    verdicts: dict[str, dict[str, int]] = {}
    """Events by exchange and the wall's verdict."""
    standbys: list[ShardVitals] = []
    """Its copies of shards that other workers own. They are not among `shards`, so sums count a shard once."""
    stalled: list[Cause] = []
    """What its work has been waiting on for longer than is usual."""


class Overview(Struct):
    now: int
    partitions: int
    window: str
    max_location_devices: int
    max_device_locations: int
    campaigns: int
    seeds: int
    forgotten: int
    retracted: int
    """Devices whose own opt-out took back what was held."""
    workers: list[Vitals]


class RecentUpdate(Struct):
    campaign: str
    seed: str
    metric: str
    as_of: int
    size: int
    """The length of the whole list."""
    strongest: list[Neighbour]


class LinkedSeed(Struct):
    seed: str
    size: int


class AuditEntry(Struct, omit_defaults=True):
    time: str
    call: str
    role: str
    allowed: bool
    campaign: str | None = None
    ids: int = 0
    """How many raw ids came with the call."""
    keys: list[str] = []
    """The first thousand."""
    outcome: Literal["done", "previewed", "failed", "refused"] | None = None
    """None in lines that geosim 0.1 wrote."""
    error: str | None = None
    erased: int | None = None
    found: int | None = None
    """Of an erasure that was done: how many ids it covered, and how many of them were held, if that is known."""
