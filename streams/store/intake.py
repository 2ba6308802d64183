"""From frames to the rows that a shard keeps. Frames wait until the next read, and are then handled as one batch."""

from collections.abc import Callable, Sequence

import numpy as np

from geosim.scoring.arrays import Column
from geosim.scoring.slots import UNDATED
from geosim.scoring.visits import Visits
from geosim.streams.model.frames import KEPT, Frame, Kind
from geosim.streams.model.sightings import Verdict
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.ledger import Ledger


def take(frames: Sequence[tuple[Frame, int]], ledger: Ledger, erasures: Erasures) -> dict[Kind, Visits]:
    """Counts the events in the ledger, and gives the rows to keep.

    Each frame comes with the number of its first rows that the shard has had before, which are skipped.
    """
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
    key, other = column(lambda frame: frame.key), column(lambda frame: frame.other)
    rows = Visits(key, other, column(lambda frame: frame.slot), count)
    oldest, latest = each(lambda frame: frame.oldest), each(lambda frame: frame.arrived + 1)
    verdict = erasures.verdicts(np.where(kind == Kind.VISITOR, rows.other, rows.key), rows.slot, oldest)
    # The wall trusts a record's own timestamp. One far in the future must not make rows that never expire,
    # or a refusal that blocks the device's later visits.
    is_refusal = kind == Kind.REFUSAL
    verdict[(rows.slot > latest) & ~is_refusal] = Verdict.FUTURE
    np.minimum(rows.slot, latest, out=rows.slot, casting="same_kind")
    kept = {one: rows.where((kind == one) & (verdict == Verdict.ACCEPT)) for one in KEPT}

    dropped = is_refusal | (kind == Kind.DROP)
    verdict[dropped] = rows.other[dropped]
    events = (dropped | (kind == Kind.PROFILE)).nonzero()[0]
    label_of_row = column(label)
    ledger.count(label_of_row[events], verdict[events], list(labels))
    if any(name for _, name in labels):
        sighted = ((kind <= Kind.VISITOR) & (verdict == Verdict.ACCEPT)).nonzero()[0]
        ledger.count_senders(label_of_row[sighted], kind[sighted] == Kind.VISITOR, rows.key[sighted], list(labels))
    return kept
