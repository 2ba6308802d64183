"""What users can ask. A call is one value, whether it stays in the process or travels as a request body."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from geosim.streams.model import answers, campaign_answers, household_answers, monitoring_answers, places_answers

MIN_AUDIENCE = 100
ATTRIBUTION_DAYS = 30
MOST_PAGE_LINKS = 600_000
_ID_LISTS = ("ids", "keys", "targeted", "exclude", "publishers", "places")


class Call(Struct, forbid_unknown_fields=True):
    path: ClassVar[str]
    answer: ClassVar[Any]
    """The type of the answer."""
    media: ClassVar[str] = "application/json"
    aggregate: ClassVar[bool] = False
    """It changes nothing, and its answer has only totals, with nothing about any one device."""
    read_only: ClassVar[bool] = False
    """It changes nothing, though its answer may be about single devices."""

    @classmethod
    def takes_lists(cls) -> bool:
        """Whether its body may be large."""
        return not {*_ID_LISTS, "file", "exposures", "erasures"}.isdisjoint(cls.__struct_fields__)

    @property
    def id_count(self) -> int:
        return sum(len(getattr(self, name, ())) for name in _ID_LISTS)

    @property
    def may_write(self) -> bool:
        return not (self.aggregate or self.read_only)

    @property
    def is_later_page(self) -> bool:
        return bool(getattr(self, "cursor", None))

    @property
    def is_open(self) -> bool:
        """Whether the read-only token may ask. Every other call needs the admin token, and is audited."""
        # With one targeted id, the added reach would reveal whether that id is a member.
        return self.aggregate and not getattr(self, "targeted", None)


class GetStatus(Call):
    path = "/api/status"
    answer = answers.Status
    aggregate = True


class GetKeys(Call):
    path = "/api/keys"
    answer = list[str]
    read_only = True

    ids: list[str]


class GetNeighbours(Call):
    path = "/api/neighbours"
    answer = list[answers.Neighbours]
    read_only = True

    ids: list[str] = []
    keys: list[str] = []
    metric: str = "match"
    timing: str = "any"
    top: int = 10


class GetGraph(Call):
    """One page of every device's links. Ask again with the answer's `next` as the cursor, until there is none."""

    path = "/api/graph"
    answer = answers.GraphPage
    read_only = True

    metric: str = "match"
    timing: str = "any"
    top: int = 10
    min_strength: float = 0
    with_kinds: bool = False
    """Whether to add a column with each neighbour's kind."""
    cursor: str = ""
    page_links: Annotated[int, Meta(ge=1, le=MOST_PAGE_LINKS)] = 100_000
    """About how many links a page should hold."""


class GetHouseholds(Call):
    """The household of each raw id and then each key."""

    path = "/api/households"
    answer = list[household_answers.HouseholdMember]
    read_only = True

    ids: list[str] = []
    keys: list[str] = []


class GetHouseholdPage(Call):
    """One page of every device's household. Ask again with the answer's `next` as the cursor, until there is none."""

    path = "/api/households/all"
    answer = household_answers.HouseholdPage
    read_only = True

    cursor: str = ""


class ExplainHousehold(Call):
    """One device, as a raw id or a key."""

    path = "/api/households/explain"
    answer = household_answers.HouseholdExplanation
    read_only = True

    ids: list[str] = []
    keys: list[str] = []


class GetHouseholdEvents(Call):
    """The latest merges and splits, oldest first."""

    path = "/api/households/events"
    answer = list[household_answers.HouseholdEvent]
    read_only = True


class Explain(Call):
    """Two devices in all: raw ids first, then keys."""

    path = "/api/explain"
    answer = campaign_answers.Explanation
    read_only = True

    ids: list[str] = []
    keys: list[str] = []
    metric: str = "match"
    timing: str = "any"


class UseModel(Call):
    """Sets the weights of `match`. An empty list restores the shipped ones."""

    path = "/api/model"
    answer = list[float]

    weights: list[float]


class ListCampaigns(Call):
    path = "/api/campaigns"
    answer = list[campaign_answers.CampaignSummary]
    aggregate = True


class CampaignChange(Call, kw_only=True):
    dry_run: bool = False
    """Change nothing, and answer with the effect."""
    if_version: Annotated[int, Meta(ge=0)] | None = None
    """Refuse unless the campaign is at this version. 0 means that it must not exist."""


class SeedCampaign(CampaignChange):
    """Makes or changes a campaign. Settings that are left out stay as they are."""

    path = "/api/campaigns/seed"
    answer = campaign_answers.SeedReceipt

    campaign: str
    ids: list[str] = []
    publishers: list[str] = []
    places: list[str] = []
    replace: bool = False
    preset: str | None = None
    metric: str | None = None
    timing: str | None = None
    top: int | None = None
    min_strength: float | None = None
    strict: bool | None = None
    hops: int | None = None
    decay: float | None = None
    include_seeds: bool | None = None
    households: bool | None = None
    kinds: list[str] | None = None
    """Such as `["tv"]`. An empty list, or `any`, allows every kind again."""
    expires: str | None = None
    exclude: list[str] = []
    """Ids that are never to be members, beside those excluded before."""
    clear_excluded: bool = False
    as_given: bool = False


class UploadSeeds(Call):
    """Seeds a campaign from a file, in any form that `geosim campaign seed` reads."""

    path = "/api/campaigns/upload"
    answer = campaign_answers.SeedReceipt

    seed: SeedCampaign
    file: bytes | None = None
    exclude_file: bytes | None = None


class GetLinkedSeeds(Call):
    """The best-linked of a campaign's first 500 seeds."""

    path = "/api/campaigns/seeds"
    answer = list[monitoring_answers.LinkedSeed]
    read_only = True

    campaign: str


class UnseedCampaign(CampaignChange):
    path = "/api/campaigns/unseed"
    answer = campaign_answers.UnseedReceipt

    campaign: str
    ids: list[str]


class DeleteCampaign(CampaignChange):
    path = "/api/campaigns/delete"
    answer = campaign_answers.UnseedReceipt

    campaign: str


class UndoCampaign(CampaignChange):
    """Takes back the last change, a deletion too. That is a change itself, so a second undo redoes it."""

    path = "/api/campaigns/undo"
    answer = campaign_answers.UnseedReceipt

    campaign: str


class ShowCampaign(Call):
    path = "/api/campaigns/show"
    answer = campaign_answers.CampaignReport
    aggregate = True

    campaign: str
    targeted: list[str] = []


class GetAudience(Call):
    path = "/api/campaigns/audience"
    answer = campaign_answers.Members
    read_only = True

    campaign: str
    targeted: list[str] = []
    min_size: int = MIN_AUDIENCE


class ExportAudience(Call):
    """The file that `geosim audience --out` writes."""

    path = "/api/campaigns/audience.csv"
    answer = str
    read_only = True
    media = "text/csv"

    campaign: str
    min_size: int = MIN_AUDIENCE


class HoldOut(Call):
    path = "/api/campaigns/holdout"
    answer = campaign_answers.CampaignSummary

    campaign: str
    share: float
    random_seed: Annotated[int, Meta(ge=0)] | None = None
    by_household: bool = False
    dry_run: bool = False
    """Store nothing. The same `random_seed` then draws the same groups, while the graph stays the same."""


class Measure(Call):
    """Each event is a raw id and a time in epoch milliseconds."""

    path = "/api/campaigns/measure"
    answer = campaign_answers.Measurement
    read_only = True

    campaign: str
    exposures: list[tuple[str, int]]
    conversions: list[tuple[str, int]]
    attribution_days: float = ATTRIBUTION_DAYS
    by_household: bool = False
    """A holdout that was drawn by household is always measured so."""


class UploadMeasurement(Call):
    """As `Measure`, from two files of text with an id and a time in each row."""

    path = "/api/campaigns/measure/upload"
    answer = campaign_answers.Measurement
    read_only = True

    campaign: str
    exposures: bytes
    conversions: bytes
    attribution_days: float = ATTRIBUTION_DAYS


class GetPlaces(Call):
    """Where the people of each city go. docs/places.md explains the limits."""

    path = "/api/places"
    answer = places_answers.Places
    aggregate = True

    city: str | None = None
    """The origin whose preference and similar cities are wanted; by default the one with most records."""
    region: str | None = None
    by: str = "both"
    lists: list[list[str]] = []
    """Lists of cities that belong together, to judge similarity against."""
    min_visits: Annotated[int, Meta(ge=1, le=2**31)] = 20
    min_records: Annotated[int, Meta(ge=1, le=2**53)] = 1000
    min_devices: Annotated[int, Meta(ge=1, le=2**31)] = places_answers.MIN_DEVICES
    sections: bool = False
    """Whether to add the report's sections."""


class Forget(Call):
    path = "/api/forget"
    answer = answers.ForgetReceipt

    ids: list[str]
    as_given: bool = False
    """Take each id as it is spelt, even if it looks like a digest, a key or several ids."""


class ExportDevice(Call):
    path = "/api/export"
    answer = answers.DeviceExport
    read_only = True

    id: str
    as_given: bool = False


class GetErasures(Call):
    path = "/api/erasures"
    answer = answers.ErasureList
    read_only = True


class GetErasurePage(Call):
    """The erasures a page at a time, for more than about 200,000 keys."""

    path = "/api/erasures/page"
    answer = answers.ErasureList
    read_only = True

    after: str | None = None


class InheritErasures(Call):
    path = "/api/erasures/inherit"
    answer = int

    erasures: answers.ErasureList


class GetOverview(Call):
    """Every worker's rates, lags and shards. Unlike the status, it answers during a recovery too."""

    path = "/api/overview"
    answer = monitoring_answers.Overview
    aggregate = True


class GetUpdates(Call):
    """The latest neighbour updates, newest first."""

    path = "/api/updates"
    answer = list[monitoring_answers.RecentUpdate]
    read_only = True


class GetAudit(Call):
    """The end of the answering process's audit log, newest first."""

    path = "/api/audit"
    answer = list[monitoring_answers.AuditEntry]
    read_only = True


CALLS = tuple(kind for base in (Call, CampaignChange) for kind in base.__subclasses__() if kind is not CampaignChange)
