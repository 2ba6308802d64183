"""What geosim tells its users. The Python API returns these; commands, views and topics give their JSON."""

from msgspec import Struct

from geosim.scoring.kinds import KindLabel


class Neighbour(Struct, gc=False):
    device: str
    strength: float
    shared: int
    kind: KindLabel | None = None
    """None if none of the device's events in the window gave a kind."""


class Neighbours(Struct, gc=False):
    device: str
    metric: str
    tied: int
    """How many devices that were left out are as strong as the last in the list."""
    neighbours: list[Neighbour]


class GraphPage(Struct):
    devices: int
    """How many devices the page covers, with links or without."""
    links: bytes
    """An Arrow IPC stream with the columns device, neighbour, strength, shared and kind."""
    next: str | None
    """The cursor of the next page, or None after the last."""
    done: float
    """About what share of all devices the pages have covered so far."""


class GraphReceipt(Struct):
    devices: int
    links: int


class Update(Struct, gc=False):
    campaign: str
    seed: str
    metric: str
    as_of: int
    tied: int
    neighbours: list[Neighbour]


class Receipt(Struct):
    read: int = 0
    accepted: int = 0
    dropped: dict[str, int] = {}
    sources: list["SourceReceipt"] = []
    failed: list["FailedSource"] = []
    """The files that could not be loaded."""


class SourceReceipt(Struct):
    name: str
    repeated: bool
    """The source had been loaded before, so nothing was added and the counts are those of that time."""
    lines: dict[str, list[int]]
    """The first few line numbers for each reason."""
    notes: list[str]
    read: int = 0
    accepted: int = 0
    dropped: dict[str, int] = {}
    resumed_at: int | None = None
    """The first line that was read, if the file had grown since it was loaded."""


class FailedSource(Struct):
    name: str
    error: str


class Forgotten(Struct, gc=False):
    device: str
    found: bool | None
    """Whether anything of it was held. None if a shard could not answer, as during a recovery."""


class ForgetReceipt(Struct):
    devices: list[Forgotten]
    notes: list[str]
    erased: int
    """Distinct ids, held or not."""
    found: int | None
    """Those of them that were held."""


class Visit(Struct):
    device: str
    at: str
    """The key of a location or a publisher, a city's GeoNames id, or a kind of device."""
    start: int | None
    """The start of the two-hour slot in epoch milliseconds, or None if the sighting had no time."""
    count: int


class DeviceExport(Struct):
    """Everything stored about one id."""

    device: str
    forgotten: bool
    last_refusal: int | None
    """The start of the last two-hour slot in the window in which it opted out, in epoch milliseconds."""
    seed_of: list[str]
    member_of: list[str]
    """The campaigns whose audience it is in."""
    excluded_from: list[str]
    in_holdout_of: list[str]
    household: str | None
    """Its household's id, where households are kept."""
    locations: list[Visit]
    publishers: list[Visit]
    cities: list[Visit]
    kinds: list[Visit]
    """The kinds that its events reported."""


class ErasureList(Struct):
    secret: str
    """The fingerprint of the secret that the blocks were made with."""
    blocks: list[str]
    next: str | None = None
    """The `after` that gives the next page, if there is one."""


class Status(Struct):
    read: int
    accepted: int
    dropped: dict[str, int]
    devices: int
    locations: int
    edges: int
    visits: int
    lag: int
    crowded_locations: int
    over_limit_devices: int
    seeds: int
    window: str
    exchanges: dict[str, dict[str, int]]
    """Events by exchange and verdict."""
    notices: list[str]
