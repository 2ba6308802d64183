"""The fifteen metrics of Provost, Martens and Murray (2015), Table 2, and `match`.

Each of the fifteen is a sum over the shared locations of `term(x, y) * w ** power`, and a way to normalise it.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from geosim.scoring.arrays import Floats
from geosim.scoring.match import damped


class Metric(NamedTuple):
    term: Callable[[Floats, Floats], Floats] | None
    """What a shared location adds, from the two visit counts. None stands for 1."""
    power: int
    normaliser: Literal["none", "itself", "freq_max", "norms", "union", "model"] = "none"
    """With "model", `scoring.match` gives the strength, and `term` is used only to explain a link."""

    @property
    def needs_profiles(self) -> bool:
        """Whether a neighbour's unshared locations matter too."""
        return self.normaliser in ("norms", "union")

    def contributions(self, x: Floats, y: Floats, weights: Floats) -> Floats:
        scale = 10**weights if self.normaliser == "model" else weights**self.power
        return scale if self.term is None else self.term(x, y) * scale

    def strengths(self, total: Callable[[Floats], Floats], x: Floats, y: Floats, weights: Floats) -> Floats:
        """The strengths of pairs, which `normalised` must finish if `needs_profiles`. `total` sums a column by pair."""
        sums = total(self.contributions(x, y, weights))
        if self.normaliser == "itself":
            return ratio(sums, sums)
        if self.normaliser == "freq_max":
            return ratio(sums, total(np.maximum(x, y) * weights**self.power))
        return sums

    def normalised(self, sums: Floats, own_x: Floats, own_y: Floats, unlinked: Floats) -> Floats:
        """Finishes a metric that `needs_profiles`, from each profile's sum with itself.

        `unlinked` is the pair's sum over the crowded locations that both visit. Those are not shared,
        but a union holds them once.
        """
        if self.normaliser == "norms":
            return ratio(sums, np.sqrt(own_x * own_y))
        return ratio(sums, own_x + own_y - sums - unlinked)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """0/0 is 0."""
    quotient: Floats = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    return quotient


def weights(devices: int, popularity: Floats) -> Floats:
    """log10(n / n_i). While input flows `n` may be out of date and below `n_i`, so weights stop at 0."""
    logs: Floats = np.log10(np.maximum(devices / popularity, 1))
    return logs


def _mean(x: Floats, y: Floats) -> Floats:
    return (x + y) / 2


def _damped_product(x: Floats, y: Floats) -> Floats:
    return damped(x) * damped(y)


METRICS = {
    "count": Metric(None, 0),
    "bool": Metric(None, 0, "itself"),
    "count_w": Metric(None, 1),
    "freq_min": Metric(np.minimum, 0),
    "freq_max": Metric(np.maximum, 0),
    "freq_avg": Metric(_mean, 0),
    "freq_min_w": Metric(np.minimum, 1),
    "freq_max_w": Metric(np.maximum, 1),
    "freq_avg_w": Metric(_mean, 1),
    "cosine": Metric(np.multiply, 0, "norms"),
    "cosine_w": Metric(np.multiply, 2, "norms"),
    "jaccard": Metric(None, 0, "union"),
    "jaccard_w": Metric(None, 1, "union"),
    "jaccard_freq": Metric(np.minimum, 0, "freq_max"),
    "jaccard_freq_w": Metric(np.minimum, 1, "freq_max"),
    "match": Metric(_damped_product, 1, "model"),
}
