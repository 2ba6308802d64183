"""The settings that all who write to one store or cluster must agree on."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from geosim.scoring.guards import Limits
from geosim.scoring.slots import SLOT_MS, SLOTS_A_DAY, UNDATED, Span
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError

FIXED = ("secret", "partitions", "window", "location_bits", "cell_resolution")
"""Stored rows depend on these, so they never change."""
RESTRICTIONS = ("excluded_ranges", "sensitive_places", "exchanges")

_OPTIONS = {"excluded_ranges": "exclude-ranges", "exchanges": "allow-exchange", "cities": "live-cities"}


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    secret: str
    """The secret's fingerprint."""
    partitions: int
    window: int | None
    """In slots. None keeps everything."""
    limits: Limits = msgspec.field(default_factory=Limits)
    wall: dict[str, Any] = {}
    """As `wall_summary` gives it."""
    inputs: dict[str, str] | None = None
    """A cluster's input topics, each with its exchange or ""."""
    households: bool = False
    """Whether a cluster's workers keep households."""

    def span(self, last_ms: int) -> Span:
        """The window that ends at a time."""
        if self.window is None:
            return Span()
        last = last_ms // SLOT_MS
        return Span(max(UNDATED + 1, last - self.window + 1), last)

    def require(self, mine: "Settings", owner: str, names: Iterable[str] | None = None) -> None:
        """Refuses the first of the named settings, or of all, in which `mine` differs from these."""
        stored, given = self._flat(), mine._flat()
        for name in given if names is None else names:
            if stored.get(name) == given[name]:
                continue
            if name == "secret":
                raise GeosimError(f"The secret is not the one that {owner} was made with.")
            advice = "it cannot change" if name in FIXED else "match it, or start a worker with --change-settings"
            theirs, ours = ("not set" if value is None else value for value in (stored.get(name), given[name]))
            raise GeosimError(f"{option_name(name)} is {ours} here, but {theirs} in {owner}: {advice}.")

    def _flat(self) -> dict[str, Any]:
        limits = {f"max_{name}": limit for name, limit in self.limits._asdict().items()}
        own = {"secret": self.secret, "partitions": self.partitions, "window": window_text(self.window)}
        inputs = sorted(f"{topic}={exchange}".rstrip("=") for topic, exchange in (self.inputs or {}).items())
        households = "on" if self.households else "off"
        return own | limits | self.wall | {"input": ", ".join(inputs) or None, "households": households}


def option_name(setting: str) -> str:
    return "--" + _OPTIONS.get(setting, setting.replace("_", "-"))


def wall_summary(wall: WallSettings) -> dict[str, Any]:
    """The wall's settings, with each list replaced by a hash that is too short to confirm a guessed place."""
    summary: dict[str, Any] = msgspec.structs.asdict(wall)
    for name in RESTRICTIONS:
        entries = sorted(summary[name])
        digest = hashlib.sha256("\n".join(entries).encode()).hexdigest()[:4]
        summary[name] = f"a list of {len(entries)} ({digest})" if entries else None
    return summary


def parse_window(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if match := re.fullmatch(r"([1-9]\d{0,4})([dh])", text.lower()):
        hours = int(match[1]) * (24 if match[2] == "d" else 1)
        if hours % 2 == 0:
            return hours // 2
    raise GeosimError("The window must be `all`, whole days such as 10d, or an even number of hours such as 12h.")


def window_text(slots: int | None) -> str:
    if slots is None:
        return "all"
    return f"{slots * 2}h" if slots % SLOTS_A_DAY else f"{slots // SLOTS_A_DAY}d"
