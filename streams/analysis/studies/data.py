"""What a study runs on: the rows of a store, or of files as the wall lets them through."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from geosim.scoring.arrays import Keys, Mask, groups
from geosim.scoring.guards import Limits
from geosim.scoring.studies.memory import MemoryGraph
from geosim.scoring.visits import NO_VISITS, Visits
from geosim.streams.model.frames import Kind
from geosim.streams.model.refusals import Refusals
from geosim.streams.model.section import Section
from geosim.streams.model.settings import Settings
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.store.control import Control
from geosim.streams.wall.keys.hashing import Secret

if TYPE_CHECKING:
    from geosim.streams.files.source import Source

PASSING_SECRET = "0" * 64
"""For files when no secret is given. Nothing is stored, and with fixed keys a sample can be drawn again."""


class Report(NamedTuple):
    result: object
    """What --json prints."""
    sections: list[Section]


@dataclass
class Data:
    visits: Visits
    publishers: Visits
    """Devices and the publishers at which they were seen."""
    limits: Limits
    secret: Secret | None
    """None if a store's is kept elsewhere and was not given."""
    model: tuple[float, ...] = ()
    exchanges: dict[str, tuple[Visits, Visits]] = field(default_factory=dict)
    """The visits and publishers of each exchange, by name. Only files tell."""
    kinds: Visits = NO_VISITS
    """Devices and the kinds that they reported."""

    @cached_property
    def graph(self) -> MemoryGraph:
        return MemoryGraph(self.visits, self.limits, self.kinds)

    def keying(self) -> Secret:
        if self.secret is None:
            raise GeosimError("This store was made with a secret of yours: set GEOSIM_SECRET.")
        return self.secret


class StoredRows(Protocol):
    """What a study reads from an embedded store."""

    @property
    def control(self) -> Control: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def secret(self) -> Secret: ...

    def rows(self, kind: Kind) -> Visits: ...


def from_store(engine: StoredRows, limits: Mapping[str, int]) -> Data:
    if not len(visits := engine.rows(Kind.PROFILE)):
        raise GeosimError("The store holds no visits: load some with `geosim ingest`.")
    try:
        secret = engine.secret
    except GeosimError:
        secret = None
    guards = engine.settings.limits._replace(**limits)
    publishers, kinds = engine.rows(Kind.PUBLISHER), engine.rows(Kind.DEVICE_KIND)
    return Data(visits, publishers, guards, secret, engine.control.model, kinds=kinds)


def from_files(sources: Iterable["Source"], wall: WallSettings, secret: Secret, limits: Mapping[str, int]) -> Data:
    """A refusal takes out its device's visits up to then, wherever in the files it comes."""
    from geosim.streams.wall.wall import Wall

    parts: dict[str, tuple[list[Visits], list[Visits]]] = defaultdict(lambda: ([], []))
    refusals = Refusals()
    kinds: list[Visits] = []
    gate = Wall(secret, wall)
    for batch in (batch for source in distinct_sources(sources) for batch in source.sightings(gate, now_ms())):
        refusals = refusals.extended(batch.device[batch.refusal], batch.slot[batch.refusal])
        accepted = batch.verdict == Verdict.ACCEPT
        for name, rows in _by_exchange(batch, batch.location, accepted):
            parts[name][0].append(rows)
        if batch.publisher is not None:
            for name, rows in _by_exchange(batch, batch.publisher, accepted & (batch.publisher != 0)):
                parts[name][1].append(rows)
        if batch.device_kind is not None:
            kinds += (
                rows for _, rows in _by_exchange(batch, batch.device_kind.astype(np.uint64), batch.device_kind != 0)
            )

    def kept(some: list[Visits]) -> Visits:
        rows = Visits.merge(some)
        return rows.where(~refusals.cover(rows.key, rows.slot))

    exchanges = {name: (kept(parts[name][0]), kept(parts[name][1])) for name in sorted(parts)}
    visits, publishers = (Visits.merge([NO_VISITS, *(both[at] for both in exchanges.values())]) for at in (0, 1))
    if not len(visits):
        raise GeosimError("The wall accepted no event of these files: `geosim check` shows why.")
    return Data(
        visits, publishers, Limits(**limits), secret, exchanges=exchanges if any(exchanges) else {}, kinds=kept(kinds)
    )


def distinct_sources(sources: Iterable["Source"]) -> Iterator["Source"]:
    """The same content counts once, as it does in a store."""
    seen = set()
    for source in sources:
        if source.identity not in seen:
            seen.add(source.identity)
            yield source


def exchange_label(name: str) -> str:
    return name or "(none)"


def _by_exchange(batch: Sightings, other: Keys, keep: Mask) -> Iterator[tuple[str, Visits]]:
    rows = keep.nonzero()[0]
    rows = rows[batch.exchange[rows].argsort(kind="stable")]
    whole = Visits(batch.device, other, batch.slot, batch.count.astype(np.int64))
    for start, size in zip(*groups(batch.exchange[rows]), strict=True):
        yield batch.exchanges[batch.exchange[rows[start]]], whole[rows[start : start + size]].folded()
