"""From frames to the rows that a shard keeps. Frames wait until someone asks, and are then taken as one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Column, Keys, Mask, among, distinct, find
from geosim.scoring.slots import UNDATED
from geosim.scoring.visits import Visits
from geosim.streams.model.frames import KEPT, Frame, Kind
from geosim.streams.model.sightings import Verdict
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.ledger import Ledger


class Taken(NamedTuple):
    rows: dict[Kind, Visits]
    """The accepted rows. Those of the kind PROFILE have the refusals among them, in order of arrival."""
    refusal: Mask


def take(frames: Sequence[tuple[Frame, int]], ledger: Ledger, erasures: Erasures) -> Taken:
    """Each frame comes with the number of its first rows that are a replay. Its events are counted here."""
    labels: dict[tuple[int, str], int] = {}

    def column(of: Callable[[Frame], Column]) -> Column:
        return np.concatenate([of(frame)[replayed:] for frame, replayed in frames])

    def each(of: Callable[[Frame], int]) -> Column:
        return np.repeat([of(frame) for frame, _ in frames], [len(frame.kind) - replayed for frame, replayed in frames])

    def label(frame: Frame) -> Column:
        # Without a window no counter expires, so one slot of arrival does for all.
        arrived = frame.arrived if frame.oldest > UNDATED else UNDATED
        return np.take([labels.setdefault((arrived, name), len(labels)) for name in frame.exchanges], frame.exchange)

    kind, count = column(lambda frame: frame.kind), column(lambda frame: frame.count).astype(np.int64)
    rows = Visits(column(lambda frame: frame.key), column(lambda frame: frame.other), column(lambda f: f.slot), count)
    oldest, latest = each(lambda frame: frame.oldest), each(lambda frame: frame.arrived + 1)
    verdict = erasures.verdicts(np.where(kind == Kind.VISITOR, rows.other, rows.key), rows.slot, oldest)
    # The wall goes by a record's own timestamp. A wild one must not make rows that never expire, or bar consent.
    verdict[rows.slot > latest] = Verdict.FUTURE
    np.minimum(rows.slot, latest, out=rows.slot, casting="same_kind")
    refusal = kind == Kind.REFUSAL
    dropped = refusal | (kind == Kind.DROP)
    verdict[dropped] = rows.other[dropped]
    events = (dropped | (kind == Kind.PROFILE)).nonzero()[0]
    ledger.count(column(label)[events], verdict[events], list(labels))

    chosen = {kept: (kind == kept) & (verdict == Verdict.ACCEPT) for kept in KEPT}
    chosen[Kind.PROFILE] |= refusal
    return Taken({kept: rows.where(some) for kept, some in chosen.items()}, refusal[chosen[Kind.PROFILE]])


def earned(rows: Visits, refusal: Mask, held: Callable[[Keys], list[Visits]]) -> Visits:
    """The refusals whose device was held when they came: in the table already, or earlier among these rows."""
    refused, sighted = refusal.nonzero()[0], (~refusal).nonzero()[0]
    devices = distinct(rows.key[refused])
    first_seen = np.full(len(devices), len(rows))
    found, at = find(rows.key[sighted], devices)
    np.minimum.at(first_seen, at, sighted[found])
    for part in held(devices):
        first_seen[among(devices, part.key)] = -1
    return rows[refused[first_seen[devices.searchsorted(rows.key[refused])] < refused]]
