"""A shard in a backup: the pages of each table as one run, tagged with its kind, and then the manifest."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from geosim.scoring.slots import Span
from geosim.scoring.visits import Visits
from geosim.streams.model import codec
from geosim.streams.model.frames import KEPT, NO_EPOCH, first_keys, shard_of
from geosim.streams.runners.backup.archive import Record
from geosim.streams.store.census import Census
from geosim.streams.store.disk import pages
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.shard import Manifest, Shard
from geosim.streams.store.shard_builder import ShardBuilder

FIRST_OFFSET = 1
"""Where a restored shard stands in its new log, whose first record only shows that there is history."""

_MANIFEST = 255


class ShardRecords:
    """The rows from `first_slot` on that are not erased. `rows` counts those that have been given out."""

    def __init__(self, shard: Shard, first_slot: int, erasures: Erasures) -> None:
        self._shard, self._span, self._erasures = shard, Span(first_slot), erasures
        self.rows = dict.fromkeys(KEPT, 0)

    def __iter__(self) -> Iterator[Record]:
        self._shard.update_retractions(self._span, self._erasures)
        for kind in KEPT:
            with self._shard.scan(kind, self._span, self._erasures) as scan:
                for rows in map(Visits.merge, scan):
                    self.rows[kind] += len(rows)
                    for start in range(0, len(rows), pages.PAGE_ROWS):
                        yield kind, pages.pack(rows[start : start + pages.PAGE_ROWS])
        yield _MANIFEST, codec.encode(_restarted(self._shard.state, self.rows.items()))


def build(records: Iterable[Record], path: Path) -> None:
    with closing(ShardBuilder(path)) as builder:
        for tag, data in records:
            if tag == _MANIFEST:
                builder.finish(codec.decode(data, Manifest, "A backup's shard"))
            else:
                builder.run(tag).append_page(data)


def split_off(parent: Shard, number: int, shards: int, path: Path, *, is_first: bool) -> None:
    """Builds one of so many shards from the one whose range of keys holds its own."""
    with closing(ShardBuilder(path)) as builder:
        counts = dict.fromkeys(KEPT, 0)
        for kind in KEPT:
            with parent.scan(kind, Span(), Erasures(), int(first_keys(shards)[number])) as scan:
                for rows in map(Visits.merge, scan):
                    builder.run(kind).append(own := rows.where(shard_of(rows.key, shards) == number))
                    counts[kind] += len(own)
                    if len(own) < len(rows):
                        break
        manifest = _restarted(parent.state, counts.items())
        if not is_first:  # Every child has the marks, but the events are counted once.
            manifest.ledger = msgspec.structs.replace(manifest.ledger, counts={}, senders={})
        builder.finish(manifest)


def _restarted(state: Manifest, rows: Iterable[tuple[int, int]]) -> Manifest:
    """The manifest for a new log, and one run of so many rows for each kind."""
    return msgspec.structs.replace(
        state,
        offset=FIRST_OFFSET,
        changed=FIRST_OFFSET,
        epoch=NO_EPOCH,
        runs={int(kind): [(int(kind), count)] for kind, count in rows if count},
        next_run=_MANIFEST,
        purged=(0, 0),
        census=Census(),
    )
