"""A campaign's settings."""

from typing import Any

import msgspec

from geosim.scoring.kinds import KIND_NUMBERS, KindLabel
from geosim.scoring.network import Query
from geosim.scoring.reach import Reach

MOST_TOP = 10_000
"""A seed's update must fit one Kafka message."""
MOST_TOP_WITH_HOPS = 100
MOST_RULES = 20_000

PRESETS: dict[str, dict[str, Any]] = {
    "lookalikes": {"metric": "count_w", "top": 50, "strict": False, "min_strength": 0.0},
    "household": {"metric": "freq_min_w", "top": 3, "strict": True, "hops": 1},
}


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    metric: str = "count_w"
    timing: str = "any"
    top: int = 10
    min_strength: float = 0.0
    strict: bool = False
    hops: int = 1
    decay: float = 0.5
    include_seeds: bool = False
    kinds: tuple[KindLabel, ...] = ()
    """Neighbours must be of one of these, if there are any."""
    expires: int | None = None
    """Epoch milliseconds."""
    publishers: tuple[str, ...] = ()
    """Everyone in the window who was seen on one of these keys is a seed."""
    places: tuple[str, ...] = ()
    """And so is everyone seen at one of these."""

    def reach(self, model: tuple[float, ...]) -> Reach:
        kinds = tuple(KIND_NUMBERS[kind] for kind in self.kinds)
        query = Query(self.metric, self.timing, self.top or MOST_TOP, model, kinds)
        return Reach(query, self.min_strength, self.strict, self.decay if self.hops == 2 else 0)

    def has_expired(self, now_ms: int) -> bool:
        return self.expires is not None and now_ms >= self.expires

    @property
    def rules(self) -> tuple[str, ...]:
        return (*self.publishers, *self.places)

    @property
    def has_rules(self) -> bool:
        return bool(self.publishers or self.places)
