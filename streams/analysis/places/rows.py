"""Gathers the rows of files by device, with the effect that refusals have on a store."""

import numpy as np

from geosim.scoring.arrays import Mask
from geosim.scoring.visits import NO_VISITS, Visits
from geosim.streams.model.refusals import Refusals

_FOLD_ROWS = 4_000_000


class Rows:
    """Where nobody can refuse, times are dropped at once, so that memory follows the distinct rows."""

    def __init__(self, may_refuse: bool) -> None:
        self._may_refuse = may_refuse
        self._folded = NO_VISITS
        self._waiting: list[Visits] = []
        self._waiting_rows = 0

    def add(self, visits: Visits, accepted: Mask, refusal: Mask) -> None:
        """A row that is nowhere has other = 0."""
        if self._may_refuse:
            visits.count[refusal] = 0
            self._waiting.append(visits.where(accepted | refusal))
            return
        self._waiting.append(visits.where(accepted))
        self._waiting_rows += len(visits)
        if self._waiting_rows > max(_FOLD_ROWS, 2 * len(self._folded)):
            self.folded()

    def folded(self) -> Visits:
        rows = Visits.join([self._folded, *self._waiting])
        self._folded, self._waiting, self._waiting_rows = NO_VISITS, [], 0
        if self._may_refuse:
            rows = _less_retracted(rows)
        self._folded = (
            Visits(rows.key, rows.other, np.zeros_like(rows.slot), rows.count).where(rows.other != 0).folded()
        )
        return self._folded


def _less_retracted(rows: Visits) -> Visits:
    """A refusal is a row with count 0. It covers itself too."""
    refused = rows.where(rows.count == 0)
    return rows.where(~Refusals().extended(refused.key, refused.slot).cover(rows.key, rows.slot))
