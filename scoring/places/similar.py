"""Cities that behave alike, and how well that matches lists that people have made."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from geosim.scoring.arrays import Floats, Ints
from geosim.scoring.places.preference import Preference

FEATURES = ("preference", "impact", "both")
RELEVANT_SHARE = 0.1
DEPTH = 10


class Quality(NamedTuple):
    cities: int
    """How many could be judged: those that share a list with another."""
    precision: float
    ndcg: float


class Similarity:
    """Cosines between origins, which are numbered in the order of their cities."""

    def __init__(self, preference: Preference, impact: Floats, feature: str) -> None:
        from scipy.sparse import csr_array

        origins, shape = preference.outflow.nonzero()[0], (preference.cities, preference.cities)
        origin, destination, share = preference.origin, preference.destination, preference.share
        outward = _unit(csr_array((share, (origin, destination)), shape=shape)[origins])
        inward = _unit(csr_array((impact[origin] * share, (destination, origin)), shape=shape)[origins])
        self._vectors = {"preference": outward, "impact": inward, "both": _unit(outward + inward)}[feature]
        self._by_city = self._vectors.T.tocsr()
        self.origins = len(origins)

    def ranked(self, origin: int) -> tuple[Ints, Floats]:
        """The other origins that have anything in common with one, most similar first, and their cosines."""
        cosines = np.minimum((self._vectors[[origin]] @ self._by_city).toarray()[0], 1)
        cosines[origin] = 0
        best = np.argsort(-cosines, kind="stable")[: np.count_nonzero(cosines)]
        return best, cosines[best]

    def quality(self, lists: Sequence[Sequence[int]]) -> Quality:
        """Mean P@10 and NDCG@10. The tenth of other origins that share most lists with one are relevant to it."""
        member = np.zeros((len(lists), self.origins), np.bool_)
        for row, listed in zip(member, lists, strict=True):
            row[list(listed)] = True
        discount = 1 / np.log2(np.arange(DEPTH) + 2)
        wanted = max(1, math.ceil((self.origins - 1) * RELEVANT_SHARE))
        scores = []
        for origin in np.flatnonzero(member.any(axis=0)).tolist():
            together = member[member[:, origin]].sum(axis=0)
            together[origin] = 0
            relevant = together >= max(1, np.sort(together)[-wanted])
            if relevant.any():
                hits = relevant[self.ranked(origin)[0][:DEPTH]].nonzero()[0]
                scores.append((len(hits) / DEPTH, discount[hits].sum() / discount[: relevant.sum()].sum()))
        return Quality(len(scores), *np.mean(scores or [(0.0, 0.0)], axis=0).tolist())


def _unit(rows: Any) -> Any:
    lengths = np.sqrt(rows.multiply(rows).sum(axis=1))
    return rows.multiply(1 / np.where(lengths, lengths, 1)[:, None]).tocsr()
