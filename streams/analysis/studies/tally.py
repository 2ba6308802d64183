"""Counts what files of events hold, by exchange, for `geosim study traffic`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from geosim.scoring.arrays import Column, Ints, Keys, Mask, groups
from geosim.scoring.studies import coordinates
from geosim.scoring.visits import Visits
from geosim.streams.analysis.studies.reported_fields import ReportedFields, reported_fields
from geosim.streams.files.source import Source
from geosim.streams.model.sightings import Verdict
from geosim.streams.runtime.clock import now_ms
from geosim.streams.wall.columns.positions import FROM_ADDRESS
from geosim.streams.wall.columns.values import Memo, is_null, number, numbers, per_value
from geosim.streams.wall.rules.ids import NAMESPACES
from geosim.streams.wall.rules.places import on_earth
from geosim.streams.wall.rules.verdicts import Judged
from geosim.streams.wall.wall import Wall

NOT_GIVEN = "not given"
_DEVICE_TYPES = ("phone or tablet", "computer", "television", "phone", "tablet", "connected device", "set-top box")
"""OpenRTB's, from 1."""
_TYPE_WORDS = {"mobile": "phone", "smartphone": "phone", "desktop": "computer", "pc": "computer", "ctv": "television"}
_SYSTEMS = {
    "Android": ("android",),
    "iOS": ("ios", "iphone", "ipad"),
    "Windows": ("win",),
    "macOS": ("mac", "os x", "osx"),
    "Linux": ("linux",),
    "Chrome OS": ("chrome",),
    "TV systems": ("tvos", "roku", "tizen", "webos", "fire"),
}
_PLAUSIBLE = coordinates.QUALITIES.index("plausible")


class Tally:
    """Counters are keyed by what is counted, and hold a count for each exchange's number."""

    def __init__(self, wall: Wall) -> None:
        self._wall = wall
        self.exchanges: Memo[str, int] = Memo(lambda _: len(self.exchanges))
        self.counts: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
        self.devices: list[Visits] = []
        """Rows of (device, exchange, 1 if its id is an IFA)."""
        self.positions: list[Visits] = []
        """Rows of (point, device, 1 + exchange if it looks plausible), of accepted events alone."""

    def add(self, source: Source) -> None:
        judged = [self._judged(batch) for batch in source.judged(self._wall.rules, now_ms())]
        if not judged:
            return
        line, exchange, device = map(np.concatenate, zip(*judged, strict=True))
        for block in reported_fields(source):
            starts, sizes = groups(block.lines)
            event = line.searchsorted(block.lines) + np.arange(len(block.lines)) - starts.repeat(sizes)
            event = event.clip(max=len(line) - 1)
            self._count_fields(block, exchange[event], device[event] * (line[event] == block.lines))

    def _judged(self, judged: Judged) -> tuple[Ints, Ints, Keys]:
        """Each event's line, exchange and, if it was accepted, device."""
        sightings = self._wall.to_sightings(judged)
        exchange = per_value(self.exchanges.__getitem__, sightings.exchanges, np.int64)[sightings.exchange]
        self._count_each("verdict", ["accept", *(v.label for v in list(Verdict)[1:])], sightings.verdict, exchange)
        self._count("field", "device_id", exchange[judged.device.given])
        self._count("field", "publisher", exchange[judged.publisher.given])
        accepted = sightings.verdict == Verdict.ACCEPT
        is_ifa = per_value(lambda text: not text.startswith(NAMESPACES), judged.device[accepted].tolist(), np.int32)
        self.devices.append(_rows(sightings.device[accepted], exchange[accepted].astype(np.uint64), is_ifa))
        return sightings.offset, exchange, sightings.device * accepted

    def _count_fields(self, block: ReportedFields, exchange: Ints, device: Keys) -> None:
        absent = [None] * len(exchange)
        there = {field: ~np.fromiter(map(is_null, values), np.bool_) for field, values in block.values.items()}
        located: Mask = there.pop("lat", np.zeros(len(exchange), np.bool_)) & there.pop("lon", False)
        there.pop("geo_source", None)
        for field, mask in (there | {"coordinates": located}).items():
            self._count("field", field, exchange[mask])
        for field, rule in ("device_type", _device_type), ("os", _system):
            names, codes = np.unique(
                per_value(rule, _texts(block.values.get(field, absent)), "U20"), return_inverse=True
            )
            self._count_each(field, names.tolist(), codes, exchange)

        lat, lon, source = (numbers(block.values.get(field, absent))[located] for field in ("lat", "lon", "geo_source"))
        exchange, device = exchange[located], device[located]
        quality = coordinates.qualities(lat, lon, source == FROM_ADDRESS)
        self._count_each("coordinates", coordinates.QUALITIES, quality, exchange)
        shown = (device != 0) & on_earth(lat, lon)
        tag = ((exchange + 1) * (quality == _PLAUSIBLE)).astype(np.int32)
        self.positions.append(_rows(coordinates.points(lat[shown], lon[shown]), device[shown], tag[shown]))

    def _count(self, kind: str, name: str, exchange: Ints) -> None:
        self.counts[kind, name].update(dict(enumerate(np.bincount(exchange).tolist())))

    def _count_each(self, kind: str, names: Sequence[str], codes: Column, exchange: Ints) -> None:
        for code in np.bincount(codes).nonzero()[0].tolist():
            self._count(kind, names[code], exchange[codes == code])


def _rows(key: Keys, other: Keys, tag: Column) -> Visits:
    return Visits(key, other, tag, np.ones(len(key), np.int64)).folded()


def _texts(values: Sequence[Any]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def _device_type(text: str) -> str:
    """Only names of our own are shown, as a sender's text could be anything."""
    if is_null(text):
        return NOT_GIVEN
    if (code := number(text)) in range(1, len(_DEVICE_TYPES) + 1):
        return _DEVICE_TYPES[int(code) - 1]
    word = text.strip().lower()
    return word if word in _DEVICE_TYPES else _TYPE_WORDS.get(word, "other")


def _system(text: str) -> str:
    if is_null(text):
        return NOT_GIVEN
    return next((name for name, starts in _SYSTEMS.items() if text.strip().lower().startswith(starts)), "other")
