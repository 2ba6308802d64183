"""A campaign's settings."""

from typing import Any

import msgspec

from geosim.scoring.kinds import KIND_NUMBERS, KindLabel
from geosim.scoring.match import EVEN_CHANCE
from geosim.scoring.network import Query
from geosim.scoring.reach import Reach

MOST_TOP = 10_000
"""A seed's update must fit one Kafka message."""
MOST_TOP_WITH_HOPS = 100
MOST_RULES = 20_000

PRESETS: dict[str, dict[str, Any]] = {
    "lookalikes": {"metric": "count_w", "top": 50, "strict": False, "min_strength": 0.0},
    "household": {"metric": "match", "top": 20, "strict": True, "min_strength": EVEN_CHANCE, "hops": 1},
}


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    metric: str = "match"
    timing: str = "any"
    top: int = 10
    min_strength: float = EVEN_CHANCE
    strict: bool = False
    hops: int = 1
    decay: float = 0.5
    include_seeds: bool = False
    households: bool = False
    """Each seed lists its household, in place of its neighbours."""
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
        query = Query(self.metric, self.timing, self.top or MOST_TOP, model, kinds, self.min_strength)
        return Reach(query, self.strict, self.decay if self.hops == 2 else 0, self.households)

    @property
    def default_min_strength(self) -> float:
        """0.5 for `match`, or with two hops 0.5 times the decay, so that second hops can pass. 0 for other metrics."""
        return EVEN_CHANCE * (self.decay if self.hops == 2 else 1) if self.metric == "match" else 0.0

    def has_expired(self, now_ms: int) -> bool:
        return self.expires is not None and now_ms >= self.expires

    @property
    def rules(self) -> tuple[str, ...]:
        return (*self.publishers, *self.places)

    @property
    def has_rules(self) -> bool:
        return bool(self.publishers or self.places)


FORMAT_1_DEFAULTS = Plan(metric="count_w", min_strength=0.0)
"""The settings of a campaign that only the seeds topic made, while stores had format 1."""
