"""The publishers that `interests` and `timing` are run on, with their baselines."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geosim.scoring.arrays import Keys, distinct, find
from geosim.scoring.studies.interests import Publisher
from geosim.scoring.studies.memory import rows_of, transposed
from geosim.streams.analysis.studies.data import Data, exchange_label
from geosim.streams.analysis.studies.inputs import Named, read_publishers
from geosim.streams.model.keys import key_text
from geosim.streams.runtime.errors import GeosimError


@dataclass(frozen=True)
class Studied:
    name: str
    category: str
    sample: Publisher
    baseline: float
    """The share of all devices that visit it."""
    exchange: str | None
    """Where most of its visitors were seen, if that is known."""
    exchange_baseline: float | None
    """The share of that exchange's devices that visit it there."""

    @property
    def strict_baseline(self) -> float:
        return self.exchange_baseline or self.baseline


def choose(data: Data, listing: Path | None, most: int, egos: int, chance: np.random.Generator) -> list[Studied]:
    """The most visited publishers, of those listed if any are. Each has two visitors, and one with a neighbour."""
    if not len(data.publishers):
        raise GeosimError("No event names a publisher; in a table, name its column with --column publisher=NAME.")
    visitors = transposed(data.publishers.timed("any"))
    keys, sizes = visitors.fanout()
    names = read_publishers(listing, data.keying()) if listing else {}
    wanted = np.isin(keys, np.fromiter(names, np.uint64)) if listing else np.ones(len(keys), np.bool_)
    linked = np.isin(keys, visitors.key[np.isin(visitors.other, data.graph.keys[data.graph.work(data.graph.keys) > 0])])
    usable = (wanted & linked & (sizes > 1)).nonzero()[0]
    if not len(usable):
        which = f"publisher of {listing}" if listing else "publisher"
        raise GeosimError(f"No {which} has two visitors in the data, and one of them with a neighbour.")
    keys = keys[usable[(-sizes[usable]).argsort(kind="stable")][: most or None]]

    studied = []
    for at, (exchange, rate) in enumerate(_home_exchanges(data, keys)):
        own = distinct(rows_of(visitors, keys[at : at + 1]).other)
        name, category = names.get(int(keys[at])) or Named(key_text(keys[at]))
        sample = Publisher.sampled(data.graph, own, egos, chance)
        studied.append(Studied(name, category, sample, len(own) / data.graph.devices, exchange, rate))
    return studied


def _home_exchanges(data: Data, keys: Keys) -> list[tuple[str | None, float | None]]:
    homes: list[tuple[str | None, float | None]] = [(None, None)] * len(keys)
    most = np.zeros(len(keys), np.int64)
    for name, (visits, publishers) in data.exchanges.items():
        seen, sizes = transposed(publishers).fanout()
        found, at = find(keys, seen)
        here, devices = np.zeros_like(most), len(visits.fanout()[0])
        here[found] = sizes[at]
        for better in (here > most).nonzero()[0].tolist():
            homes[better] = exchange_label(name), int(here[better]) / devices
        most = np.maximum(most, here)
    return homes
