"""Counts between cities from files, whose events meet the wall's rules as the stream's do."""

import math
from collections.abc import Collection, Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Keys
from geosim.scoring.places.flows import Flows, origin_flows, pair, trip_flows
from geosim.scoring.visits import Visits
from geosim.streams.analysis.places.atlas import Atlas
from geosim.streams.analysis.places.layouts import Journeys
from geosim.streams.analysis.places.rows import Rows
from geosim.streams.files.source import FileOptions, Source, open_sources
from geosim.streams.files.tables.cells import values
from geosim.streams.files.tables.rows import Block
from geosim.streams.files.tables.table import Table
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.events import Area, Events
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import per_value
from geosim.streams.wall.keys.digests import digests
from geosim.streams.wall.keys.hashing import keys_of
from geosim.streams.wall.rules.verdicts import Judged, Rules

_NOBODY = Texts.of(["\0"])
"""The device of a trip that names no user. No id can be this."""


class _CityRules(Rules):
    """A flat row needs no location but its city here, so none is worked out unless a rule depends on it."""

    def __init__(self, settings: WallSettings, atlas: Atlas) -> None:
        super().__init__(msgspec.structs.replace(settings, cities=True))
        self._atlas = atlas

    def unread(self, given: Collection[str]) -> Collection[str]:
        decides = self.settings.sensitive_places or "ip" in given or "ipv6" in given
        return ("publisher",) if decides else ("publisher", "place")

    def named_city(self, area: Area) -> int:
        return next(iter(self._atlas.cities(*area)), 0) if area[0] else 0

    def locate(self, events: Events) -> tuple[Texts, NDArray[np.uint8]]:
        if events.flat and events.ip is None and events.ipv6 is None and not self.settings.sensitive_places:
            return Texts.blank(len(events.time)), np.zeros(len(events.time), np.uint8)
        location, verdict = super().locate(events)
        if events.flat:
            verdict[verdict == Verdict.NO_LOCATION.value] = Verdict.ACCEPT
        return location, verdict


class _TripRules(_CityRules):
    def judge(self, events: Events, offset: NDArray[np.int64], arrival: NDArray[np.int64] | int) -> Judged:
        nameless = (~events.device.given).nonzero()[0]
        events.device = events.device.replaced(nameless, _NOBODY[np.zeros_like(nameless)])
        return super().judge(events, offset, arrival)


def read_flows(
    paths: Sequence[str], options: FileOptions, wall: WallSettings, atlas: Atlas, min_visits: int, max_rows: int
) -> tuple[Flows, list[str]]:
    """The flows of all the files together, and sentences on what was left out."""
    layout = Journeys(options.columns, options.envelope, timed=wall.since is not None or wall.until is not None)
    sources = list(open_sources(paths, msgspec.structs.replace(options, needs_location=False), layout))
    tables = [source.format for source in sources if isinstance(source.format, Table)]
    trips = sum("origin" in table.chosen for table in tables)
    if 0 < trips < len(sources):
        raise GeosimError("Some of the files hold check-ins and some trips: `geosim places compare` takes one of each.")
    rows = Rows(may_refuse=len(tables) < len(sources) or any(table.has_signals for table in tables))
    notes = []
    for source in sources:
        if trips:
            batches = _trips(source, _TripRules(wall, atlas))
        else:
            batches = ((judged, judged.city) for judged in source.judged(_CityRules(wall, atlas), now_ms()))
        notes += _read(source.name, batches, rows)
    if not trips:
        return origin_flows(rows.folded(), min_visits), notes
    flows, crawlers = trip_flows(rows.folded(), max_rows)
    return flows, [
        *notes,
        *[f"Users with over {max_rows:,} rows, left out as crawlers: {crawlers:,}."] * bool(crawlers),
    ]


def _trips(source: Source, rules: _TripRules) -> Iterator[tuple[Judged, Keys]]:
    table = source.format
    assert isinstance(table, Table)
    times = source.times(rules.settings.timezone)
    for block in table.blocks():
        ends = (_cities(block, end, rules) for end in ("origin", "destination"))
        yield table.judge(block, rules, times, now_ms(), math.nan), pair(*ends)


def _cities(block: Block, end: str, rules: Rules) -> Keys:
    """Each distinct name is looked up once."""
    parts = [block.columns.get(field) for field in (end, f"{end}_state", f"{end}_country")]
    texts = [[""] * len(block.lines) if part is None else values("city", part, block.malformed) for part in parts]
    return per_value(rules.named_city, list(zip(*texts, strict=True)), np.uint64)


def _read(name: str, batches: Iterator[tuple[Judged, Keys]], rows: Rows) -> list[str]:
    verdicts, lost, first_lost = np.zeros(len(Verdict), np.int64), 0, 0
    for judged, where in batches:
        accepted = judged.verdict == Verdict.ACCEPT.value
        verdicts += np.bincount(judged.verdict, minlength=len(Verdict))
        if len(nowhere := judged.offset[accepted & (where == 0)]):
            lost, first_lost = lost + len(nowhere), first_lost or int(nowhere[0])
        # These keys never leave the process, so they need no secret.
        device = keys_of(digests(judged.device))
        device[device == keys_of(digests(_NOBODY))] = 0
        visits = Visits(device, where, judged.slot, judged.count.astype(np.int64))
        rows.add(visits, accepted, judged.refusal & (device != 0))
    left_out = [f"{verdicts[reason]:,} {reason.label}" for reason in Verdict if reason and verdicts[reason]]
    left_out += [f"{lost:,} with no known city (first at line {first_lost})"] * bool(lost)
    if not verdicts.any():
        raise GeosimError(f"{name} holds no events.")
    summary = f"Left out of the {verdicts.sum():,} events in {name}: {', '.join(left_out)}"
    if lost > verdicts[Verdict.ACCEPT] * 0.9:
        raise GeosimError(f"{summary}; for places of your own, such as airports, give --cities FILE.")
    return [f"{summary}."] if left_out else []
