"""Files read for their ids alone, or their ids and times, under the wall's rules. They need no location."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Column, Mask
from geosim.scoring.slots import SLOT_MS, UNDATED
from geosim.streams.files.content import Content
from geosim.streams.files.ids import read_ids
from geosim.streams.files.source import FileOptions, open_source, open_sources
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Coded
from geosim.streams.wall.rules.ids import canonical_device
from geosim.streams.wall.rules.verdicts import Judged, Rules

# These say only that an event's location is of no use.
_USABLE = (Verdict.ACCEPT, Verdict.NO_LOCATION, Verdict.CELLULAR, Verdict.UNROUTABLE_IP, Verdict.TRUNCATED_IP)
_IDS_AT_ONCE = 200_000


class Ids(NamedTuple):
    """A row for each event that has an id."""

    ids: Coded
    slot: Column
    permitted: Mask
    refusal: Mask


class TimedIds(NamedTuple):
    events: list[tuple[str, int]]
    notes: list[str]


def permitted_ids(paths: Sequence[str], options: FileOptions, wall: WallSettings) -> Iterator[Ids]:
    """The ids in logs or plain lists, a batch at a time."""
    for path in paths:
        if _is_plain_list(path):
            ids = list(filter(None, map(canonical_device, read_ids(path).ids)))
            for start in range(0, len(ids), _IDS_AT_ONCE):
                some = ids[start : start + _IDS_AT_ONCE]
                yield Ids(
                    Coded.of(some), np.full(len(some), UNDATED), np.ones(len(some), bool), np.zeros(len(some), bool)
                )
            continue
        for judged in _judged(path, options, wall):
            named = judged.device.given
            own_slot = (np.fmax(judged.time, 0) // SLOT_MS).astype(np.int32)  # With no time it is 0, which is UNDATED.
            slot = np.where(judged.refusal, judged.slot, own_slot)
            yield Ids(
                Coded.of(judged.device[named].tolist()), slot[named], _usable(judged)[named], judged.refusal[named]
            )


def timed_ids(path: str, options: FileOptions, wall: WallSettings) -> TimedIds:
    return _timed(path, _judged(path, options, wall), math.inf)


def uploaded_events(name: str, data: bytes, wall: WallSettings, most: int) -> TimedIds:
    """Only text is taken, as a few bytes of a columnar file can unpack to any size."""
    content = Content(name, data)
    if content.head.startswith((b"PAR1", b"ORC", b"ARROW", b"\xff\xff\xff\xff")):
        raise GeosimError(f"{name} must be CSV or JSON Lines.")
    source = open_source(content, FileOptions(needs_location=False))
    return _timed(name, source.judged(Rules(wall), now_ms()), most)


def _timed(path: str, batches: Iterator[Judged], most: float) -> TimedIds:
    events: list[tuple[str, int]] = []
    left_out = np.zeros(len(Verdict), np.int64)
    for judged in batches:
        if len(events) + left_out.sum() + len(judged.verdict) > most:
            raise GeosimError(f"{path} is over the limit of {most:,} events.")
        usable = _usable(judged)
        if len(undated := judged.offset[usable & np.isnan(judged.time)]):
            raise GeosimError(f"Line {undated[0]} of {path} has no time: name its column with --column ts=NAME.")
        events += zip(judged.device[usable].tolist(), judged.time[usable].astype(np.int64).tolist(), strict=True)
        left_out += np.bincount(judged.verdict[~usable], minlength=len(Verdict))
    reasons = ", ".join(f"{left_out[reason]:,} {reason.label}" for reason in Verdict if left_out[reason])
    return TimedIds(events, [f"Some rows of {path} were left out: {reasons}."] if reasons else [])


def _judged(path: str, options: FileOptions, wall: WallSettings) -> Iterator[Judged]:
    for source in open_sources([path], msgspec.structs.replace(options, needs_location=False)):
        yield from source.judged(Rules(wall), now_ms())


def _usable(judged: Judged) -> Mask:
    return np.isin(judged.verdict, _USABLE)


def _is_plain_list(path: str) -> bool:
    """One column, or an array of text, cannot hold a privacy signal. Anything else is read as a log."""
    if path == "-" or not Path(path).is_file():
        return False
    head = Content(path).head
    return (
        not head.startswith(b"PAR1")
        and b"{" not in head
        and bool(re.match(rb'\s*\[\s*"', head) or not re.search(rb"[,;\t|]", head))
    )
