"""The entries of the control log. For each subject the highest version wins, and of equal versions the first."""

import msgspec

from geosim.streams.model import codec
from geosim.streams.model.answers import Receipt
from geosim.streams.model.campaign_answers import Holdout
from geosim.streams.model.plan import Plan
from geosim.streams.model.settings import Settings

Version = tuple[int, int]
"""A request's time in milliseconds, then its offset in the seeds topic."""


class _Entry(msgspec.Struct, frozen=True, kw_only=True, gc=False, tag_field="kind", tag=str.lower):
    version: Version
    format: int = codec.FORMAT


class Setup(_Entry, frozen=True):
    settings: Settings
    log: str
    """The id of the row topic, which tells one cluster from another."""

    @property
    def subject(self) -> str:
        return "setup"


class Model(_Entry, frozen=True):
    weights: tuple[float, ...]
    """Of the `match` metric, in place of the shipped ones."""

    @property
    def subject(self) -> str:
        return "model"


class Campaign(_Entry, frozen=True):
    name: str
    plan: Plan = Plan()
    deleted: bool = False

    @property
    def subject(self) -> str:
        return f"campaign/{self.name}"


class HoldoutEntry(_Entry, frozen=True, tag="held"):
    campaign: str
    holdout: Holdout | None = None
    groups: tuple[str, ...] = ()
    """The labels of the parts of the holdout's design."""

    @property
    def subject(self) -> str:
        return f"held/{self.campaign}"


class Groups(_Entry, frozen=True):
    label: str
    part: bytes

    @property
    def subject(self) -> str:
        return f"groups/{self.label}"


class Seed(_Entry, frozen=True):
    campaign: str
    device: str
    active: bool

    @property
    def subject(self) -> str:
        return f"seed/{self.campaign}/{self.device}"


class Erasure(_Entry, frozen=True):
    """Its version starts with the last slot that it covers."""

    device: str
    block: str | None = None
    """The AES block that the key was cut from, with which the erasure can pass to a new secret."""

    @property
    def subject(self) -> str:
        return f"erasure/{self.device}"


class Load(_Entry, frozen=True):
    source: str
    options: dict[str, str]
    """What the source was read with."""
    attempt: int
    """Goes up when a load that accepted nothing is repeated with other options."""
    receipt: Receipt | None = None
    """Set once all of it is stored."""

    @property
    def subject(self) -> str:
        return f"load/{self.source}"


Entry = Setup | Model | Campaign | HoldoutEntry | Groups | Seed | Erasure | Load
