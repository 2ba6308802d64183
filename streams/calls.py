"""What users can ask. A call is one value, whether it stays in the process or travels as a request body."""

from typing import Any, ClassVar

from msgspec import Struct

from streams import answers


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


class AddSeeds(Call):
    """Settings that are left out stay as they are."""

    path = "/api/campaigns/seed"
    answer = answers.SeedReceipt

    campaign: str
    ids: list[str]
    metric: str | None = None
    timing: str | None = None
    top: int | None = None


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


CALLS = (GetStatus, GetKeys, GetNeighbours, AddSeeds, Forget, GetHeld, GetErasures, InheritErasures)
