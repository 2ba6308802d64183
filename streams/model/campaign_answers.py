"""What geosim tells its users about campaigns."""

from typing import Any, Literal

from msgspec import Struct

from geosim.scoring.kinds import KindLabel
from geosim.streams.model.plan import Plan

LINES_SHOWN = 20
"""How many of a list's invalid lines a receipt names."""


class Holdout(Struct, frozen=True):
    at: int
    pairs: int
    treated_devices: int
    control_devices: int
    shared_devices: int
    """Devices in the lists of several seeds. Each is assigned only to the seed with the strongest link to it."""
    crossing_devices: int
    """Those of them that are in the lists of both a treated and a control seed."""
    by_household: bool = False


class CampaignSummary(Struct):
    campaign: str
    plan: Plan
    listed_seeds: int
    expired: bool
    holdout: Holdout | None
    excluded: int
    version: int
    """Goes up with each change by a call."""
    can_undo: bool


class Threshold(Struct):
    min_strength: float
    audience: int


class CampaignReport(CampaignSummary):
    seeds: int
    """Listed, or found by a rule."""
    seen: int
    linked: int
    audience: int
    added_reach: int
    """Members who are neither seeds nor already targeted."""
    preview: list[Threshold]
    """Up to 24 of the steps."""
    steps: list[Threshold]
    """The audience's size at each strength. Any minimum between two steps gives the size of the higher one."""
    strengths: int
    """How many steps there are in all. Past 5,000, `steps` has those at quantiles."""
    members_at_any_strength: int
    """The included seeds, who are all that is left above the last step."""


class Size(Struct):
    listed_seeds: int
    rules: int
    excluded: int
    seeds: int | None
    audience: int | None
    """None, like `seeds`, if the campaign has too many links to be scored."""


class Effect(Struct):
    """What a change would do."""

    before: Size | None
    after: Size | None
    """None where the campaign does not exist."""
    seeds_added: int
    seeds_removed: int
    rules_removed: int
    members_staying: int | None
    settings: dict[str, tuple[Any, Any]]
    """The old and the new value of each setting that changes."""
    ends_holdout: bool


class SeedReceipt(Struct):
    """The fields from `read` to `linked` count the call's ids, or all the campaign's seeds if the call has none."""

    campaign: str
    read: int
    invalid: int
    invalid_lines: list[int]
    duplicate: int
    seen: int
    linked: int
    removed: int
    seeds: int
    audience: int
    plan: Plan
    excluded: int
    created: bool
    version: int
    """The campaign's current version. After a dry run, give it as `if_version` to get the previewed change."""
    notes: list[str]
    effect: Effect | None
    """Only a dry run has one."""


class UnseedReceipt(Struct):
    campaign: str
    removed: int
    listed_seeds: int
    version: int
    """0 once the campaign is deleted."""
    effect: Effect | None


class Member(Struct, gc=False):
    device: str
    strength: float
    kind: KindLabel | None = None


class Members(Struct):
    campaign: str
    added_reach: int
    members: list[Member]
    """Strongest first."""


class SharedLocation(Struct):
    location: str
    period: int | None
    """Under a timing: the period of the UTC day, or the days since 1970."""
    devices: int
    weight: float
    count: int
    other_count: int
    share: float


class Explanation(Struct):
    device: str
    other: str
    metric: str
    timing: str
    strength: float | None
    """None if they are not neighbours."""
    locations: list[SharedLocation]


class Interval(Struct):
    value: float
    low: float
    high: float


class Side(Struct):
    devices: int
    converted: int
    exposed: int


class Measurement(Struct):
    campaign: str
    exposures: int
    conversions: int
    direct: int
    through_neighbour: int
    unattributed: int
    notes: list[str]
    treated: Side | None = None
    control: Side | None = None
    difference: Interval | None = None
    lift: Interval | None = None
    through_household: int = 0
    """Counted only by household: another member was exposed. These are not counted as through a neighbour."""
    unit: Literal["device", "household"] = "device"
    """What the two sides count."""
