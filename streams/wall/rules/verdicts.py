"""The verdicts. Every event passes through `Rules.judge`, whatever its form or source."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Keys, Mask
from geosim.scoring.kinds import DeviceKinds
from geosim.scoring.slots import SLOT_MS, UNDATED
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.columns.events import CELLULAR, IMPOSSIBLE, Area, Events, exchange_name
from geosim.streams.wall.columns.positions import FROM_ADDRESS
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import UNREADABLE, Numbers
from geosim.streams.wall.rules import addresses, cities, limits, places
from geosim.streams.wall.rules.locations import Locations
from geosim.streams.wall.rules.privacy import Permission

FUTURE_MS = 600_000
_NAME = re.compile(r"[\w .&+-]{0,40}")
_ID_LIKE = re.compile(r"(.*\d){5}|.*\d\.\d|.*(?=[a-f]*\d)[0-9a-f]{8}")


@dataclass(slots=True)
class Judged:
    """Events with their verdicts, and still with raw ids: this never leaves the wall except by `check`."""

    offset: NDArray[np.int64]
    verdict: NDArray[np.uint8]
    refusal: Mask
    device: Texts
    location: Texts
    time: Numbers
    """Epoch milliseconds; NaN if undated."""
    slot: NDArray[np.int32]
    count: NDArray[np.uint32]
    publisher: Texts
    """As it was given."""
    city: Keys
    device_kind: DeviceKinds
    exchange: Coded
    """Names that are fit for counters."""

    @classmethod
    def merge(cls, parts: Sequence[Self], order: NDArray[np.intp]) -> Self:
        """The rows of all the parts, rearranged by `order`."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        joined: list[Any] = [getattr(some[0], "join", np.concatenate)(some) for some in columns]
        return cls(*(column[order] for column in joined))


class Rules:
    def __init__(self, settings: WallSettings) -> None:
        self.settings = settings
        self._allowed = set(map(exchange_name, settings.exchanges))
        self._ranges = addresses.Ranges(settings.excluded_ranges) if settings.excluded_ranges else None
        self._sensitive = places.SensitivePlaces(settings.sensitive_places) if settings.sensitive_places else None
        has_areas = bool(self._sensitive and self._sensitive.has_areas)
        self.reads_coordinates = settings.location == "cell" or settings.cities or has_areas

    def unread(self, given: Collection[str]) -> Collection[str]:
        """The fields that need not be read from a table that has the `given` ones."""
        return () if self.settings.cities else ("city", "state")

    def named_city(self, area: Area) -> int:
        return cities.named_city(area)

    def judge(self, events: Events, offset: NDArray[np.int64], arrival: NDArray[np.int64] | int) -> Judged:
        """`arrival` is when the events were received, in epoch milliseconds."""
        time = events.time
        location, located = self.locate(events)
        blank = Coded.same("", len(time))
        exchange = blank if events.exchange is None else events.exchange.mapped(exchange_name)
        count = np.ones(len(time)) if events.count is None else np.nan_to_num(events.count, nan=1)
        malformed = events.malformed | (time == UNREADABLE) | (located == Verdict.MALFORMED.value)
        malformed |= (count < 1) | (count > limits.COUNT) | (count != np.floor(count))
        excluded = self._excluded(events, location)
        if self._allowed:
            excluded |= ~exchange.each(self._allowed.__contains__, bool)
        if events.connection is not None:
            malformed |= events.connection == IMPOSSIBLE
        has_device = events.device.given
        reasons: dict[Verdict, Any] = {
            Verdict.MALFORMED: malformed,
            Verdict.OPT_OUT: (events.permission >= Permission.NONE.value) | (located == Verdict.OPT_OUT.value),
            Verdict.NO_DEVICE: ~has_device,
            Verdict.NO_LOCATION: located == Verdict.NO_LOCATION.value,
            Verdict.CELLULAR: events.connection == CELLULAR,
            Verdict.UNROUTABLE_IP: located == Verdict.UNROUTABLE_IP.value,
            Verdict.TRUNCATED_IP: located == Verdict.TRUNCATED_IP.value,
            Verdict.EXCLUDED: excluded | (located == Verdict.EXCLUDED.value),
            Verdict.TEST: False if events.test is None else events.test,
            Verdict.FUTURE: time > arrival + FUTURE_MS,
        }
        verdict = np.zeros(len(time), np.uint8)
        for reason in reversed(reasons):  # The first that applies is written last.
            verdict[reasons[reason]] = reason.value
        accepted = verdict == Verdict.ACCEPT.value
        refusal = (events.permission == Permission.OPTED_OUT.value) & has_device & ~malformed
        # A refusal reaches no further than its arrival, so a wrong date cannot bar later consent.
        when = np.where(refusal, np.fmin(time, arrival), np.where(accepted, time, np.nan))
        slot = np.where(when > 0, np.minimum(when / SLOT_MS, 2**31 - 1), UNDATED).astype(np.int32)
        counts = np.where(malformed, 1, count).astype(np.uint32)
        labels = [name if name in self._allowed or is_name(name) else "other" for name in exchange.values]
        publisher = Texts.blank(len(time)) if events.publisher is None else events.publisher
        city = np.zeros(len(time), np.uint64)
        if self.settings.cities:
            city = cities.cities(events, accepted, self.named_city)
        return Judged(
            offset=offset,
            verdict=verdict,
            refusal=refusal,
            device=events.device,
            location=location,
            time=time,
            slot=slot,
            count=counts,
            publisher=publisher,
            city=city,
            device_kind=np.zeros(len(time), np.uint8) if events.device_kind is None else events.device_kind,
            exchange=Coded(exchange.codes, labels),
        )

    def locate(self, events: Events) -> tuple[Texts, NDArray[np.uint8]]:
        """Each event's location, and the verdict on that alone."""
        found = Locations(events, self.settings, self._ranges)
        return found.texts, found.verdict

    def _excluded(self, events: Events, location: Texts) -> Mask:
        excluded = np.zeros(len(location), bool)
        if self.settings.since is not None:
            excluded |= events.time < self.settings.since
        if self.settings.until is not None:
            excluded |= events.time >= self.settings.until
        if self._sensitive:
            # A visit to a sensitive place stays out even when its location is the address.
            excluded |= self._sensitive.named(location)
            if events.place is not None:
                excluded |= self._sensitive.named(events.place)
            if events.positions is not None:
                lat, lon = events.positions.lat, events.positions.lon
                usable = places.on_earth(lat, lon) & (events.positions.source != FROM_ADDRESS)
                excluded[usable] |= self._sensitive.cover(lat[usable], lon[usable])
        return excluded


def is_name(name: str) -> bool:
    """Whether a sender's text is safe to show: short, and nothing like an id or an address."""
    return bool(_NAME.fullmatch(name)) and not _ID_LIKE.match(name)
