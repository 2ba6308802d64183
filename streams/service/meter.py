"""Counts what each stage does, once a batch. Nothing here runs on a timer."""

import time
from typing import get_args

from geosim.streams.model.monitoring_answers import Stage
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.store.ledger import tally

STAGES: tuple[Stage, ...] = get_args(Stage)
HISTORY_SECONDS = 60


class Meter:
    def __init__(self) -> None:
        self.totals = dict.fromkeys(STAGES, 0)
        self.read_at: int | None = None
        self._verdicts: dict[str, list[int]] = {}
        self._seconds: dict[int, dict[Stage, int]] = {}

    def add(self, stage: Stage, count: int) -> None:
        second = int(time.monotonic())
        if second not in self._seconds:
            self._seconds = {at: counts for at, counts in self._seconds.items() if at >= second - HISTORY_SECONDS}
            self._seconds[second] = dict.fromkeys(STAGES, 0)
        self._seconds[second][stage] += count
        self.totals[stage] += count

    def judged(self, sightings: Sightings, published_ms: int) -> None:
        self.add("wall", len(sightings))
        self.read_at = max(self.read_at or 0, published_ms)
        tally(self._verdicts, sightings.exchanges, sightings.exchange, sightings.verdict)

    def history(self) -> dict[Stage, list[int]]:
        now = int(time.monotonic())
        seconds = [self._seconds.get(at, {}) for at in range(now - HISTORY_SECONDS, now)]
        return {stage: [counts.get(stage, 0) for counts in seconds] for stage in STAGES}

    def verdicts(self) -> dict[str, dict[str, int]]:
        return {
            exchange: {verdict.label: counts[verdict] for verdict in Verdict if counts[verdict]}
            for exchange, counts in self._verdicts.items()
        }
