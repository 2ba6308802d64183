"""Two sources side by side."""

from statistics import fmean

import numpy as np

from geosim.scoring.places.impact import agreement
from geosim.streams.model.places_answers import Agreement, Comparison, Places, Side

MEASURES = {
    "mean_contribution_distance": "mean distance",
    "radius_of_gyration": "radius of gyration",
    "city_locality": "city locality",
}
RANKS = {"impact_rank": "ImpactRank", "d_impact_rank": "D-ImpactRank"}
_DEPTHS = (*range(5, 100, 5), *range(100, 1000, 50), 1000)


def depths(cities: int) -> list[int]:
    """The values of K for a ranking of so many cities."""
    return sorted({min(k, cities) for k in _DEPTHS}) if cities > 1 else []


def compare(sources: dict[str, Places]) -> Comparison:
    first, second = sources.values()
    one, other = (_side(name, places) for name, places in sources.items())
    theirs = {row.city: row for row in second.impact}
    pairs = [(row, theirs[row.city]) for row in first.impact if row.city in theirs]
    scores = [[np.array([getattr(pair[side], rank) for pair in pairs]) for side in (0, 1)] for rank in RANKS]
    local = {row.city: row for row in second.localness}
    return Comparison(
        sources=(one, other),
        matched=len(pairs),
        top_ten_overlap=len(set(one.top_ten) & set(other.top_ten)),
        d_top_ten_overlap=len(set(one.d_top_ten) & set(other.d_top_ten)),
        spearman=[Agreement(k, *(agreement(a, b, k) for a, b in scores)) for k in depths(len(pairs))],
        localness=[(row, local[row.city]) for row in first.localness if row.city in local],
    )


def _side(name: str, places: Places) -> Side:
    distance, radius, locality = (fmean(getattr(row, measure) for row in places.localness) for measure in MEASURES)
    top, d_top = (sorted(places.impact, key=lambda row: -getattr(row, rank))[:10] for rank in RANKS)
    tens = [row.city for row in top], [row.city for row in d_top]
    return Side(name, len(places.impact), len(places.localness), distance, radius, locality, *tens, places.notes)
