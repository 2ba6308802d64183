"""What users can ask. A call is one value, whether it stays in the process or travels as a request body."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from streams import answers
from streams.campaigns import answers as campaigns

MIN_AUDIENCE = 100
ATTRIBUTION_DAYS = 30


class Call(Struct, forbid_unknown_fields=True):
    path: ClassVar[str]
    answer: ClassVar[Any]
    """The type of the answer."""


class GetStatus(Call):
    path = "/api/status"
    answer = answers.Status


class GetKeys(Call):
    path = "/api/keys"
    answer = list[str]

    ids: list[str]


class GetNeighbours(Call):
    path = "/api/neighbours"
    answer = list[answers.Neighbours]

    ids: list[str] = []
    keys: list[str] = []
    metric: str = "count_w"
    timing: str = "any"
    top: int = 10


class Explain(Call):
    """Two devices in all: raw ids first, then keys."""

    path = "/api/explain"
    answer = campaigns.Explanation

    ids: list[str] = []
    keys: list[str] = []
    metric: str = "count_w"
    timing: str = "any"


class UseModel(Call):
    """No weights go back to the shipped ones."""

    path = "/api/model"
    answer = list[float]

    weights: list[float]


class ListCampaigns(Call):
    path = "/api/campaigns"
    answer = list[campaigns.CampaignSummary]


class SeedCampaign(Call):
    """Makes or changes a campaign. Settings that are left out stay as they are."""

    path = "/api/campaigns/seed"
    answer = campaigns.SeedReceipt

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
    expires: str | None = None


class UnseedCampaign(Call):
    path = "/api/campaigns/unseed"
    answer = campaigns.UnseedReceipt

    campaign: str
    ids: list[str]


class DeleteCampaign(Call):
    path = "/api/campaigns/delete"
    answer = campaigns.UnseedReceipt

    campaign: str


class ShowCampaign(Call):
    path = "/api/campaigns/show"
    answer = campaigns.CampaignReport

    campaign: str
    targeted: list[str] = []


class GetAudience(Call):
    path = "/api/campaigns/audience"
    answer = campaigns.Members

    campaign: str
    targeted: list[str] = []
    min_size: int = MIN_AUDIENCE


class HoldOut(Call):
    path = "/api/campaigns/holdout"
    answer = campaigns.CampaignSummary

    campaign: str
    share: float
    random_seed: Annotated[int, Meta(ge=0)] | None = None


class Measure(Call):
    """Each event is a raw id and a time in epoch milliseconds."""

    path = "/api/campaigns/measure"
    answer = campaigns.Measurement

    campaign: str
    exposures: list[tuple[str, int]]
    conversions: list[tuple[str, int]]
    attribution_days: float = ATTRIBUTION_DAYS


class Forget(Call):
    path = "/api/forget"
    answer = answers.ForgetReceipt

    ids: list[str]


class GetHeld(Call):
    path = "/api/export"
    answer = answers.Held

    id: str


class GetErasures(Call):
    path = "/api/erasures"
    answer = answers.ErasureList


class InheritErasures(Call):
    path = "/api/erasures/inherit"
    answer = int

    erasures: answers.ErasureList


CALLS = tuple(Call.__subclasses__())
