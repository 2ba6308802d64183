"""Why two devices are linked."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Column, Floats, Keys, distinct
from geosim.scoring.metrics import METRICS, ratio, weights
from geosim.scoring.network import Graph, Query, neighbours
from geosim.scoring.slots import AS_STORED
from geosim.scoring.stays import slot_counts


class Reason(NamedTuple):
    location: int
    period: int
    devices: int
    weight: float
    visits: int
    other_visits: int
    share: float


async def explain(graph: Graph, device: Keys, other: int, query: Query) -> tuple[float | None, list[Reason]]:
    """The strength from one device to another, or None, and the shared locations by their part in it."""
    ranking, own = await neighbours(graph, device, query._replace(top=0))
    strength = ranking.strength[ranking.device == np.uint64(other)]
    if not len(strength):
        return None, []
    visitors = await graph.visitors(distinct(own.other), query.timing)
    counts = _by_token(own.other, own.slot, own.count)
    degrees = visitors.degrees()
    popularity = _by_token(degrees.key, degrees.slot, degrees.count)
    theirs = visitors.where(visitors.other == np.uint64(other))
    shared = [
        (*token, popularity[token], counts[token], count)
        for token, count in _by_token(theirs.key, theirs.slot, theirs.count).items()
        if token in counts
    ]
    devices, x, y = np.array([row[2:] for row in shared], np.float64).reshape(-1, 3).T
    weight = weights(graph.devices, devices)
    if query.metric == "match":
        x, y = [await _slots_at(graph, key, [row[:2] for row in shared], query.timing) for key in (device[0], other)]
    parts = METRICS[query.metric].contributions(x, y, weight)
    shares = ratio(parts, np.full(len(parts), parts.sum()))
    reasons = [
        Reason(location, period, n, w, count, other_count, share)
        for (location, period, n, count, other_count), w, share in zip(
            shared, weight.tolist(), shares.tolist(), strict=True
        )
    ]
    return float(strength[0]), sorted(reasons, key=lambda reason: -reason.share)


async def _slots_at(graph: Graph, device: int, tokens: list[tuple[int, int]], timing: str) -> Floats:
    counted = slot_counts(await graph.profiles(np.array([device], np.uint64), AS_STORED), timing)
    counts = _by_token(counted.other, counted.slot, counted.count)
    return np.array([counts.get(token, 1) for token in tokens], np.float64)


def _by_token(location: Keys, period: Column, count: Column) -> dict[tuple[int, int], int]:
    return dict(zip(zip(location.tolist(), period.tolist(), strict=True), count.tolist(), strict=True))
