"""The outer wall: raw records in, keyed sightings out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import partial
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from scoring.arrays import Keys
from streams.errors import GeosimError
from streams.places.names import names as city_names
from streams.wall import addresses, limits
from streams.wall.columns import objects
from streams.wall.decoders import load_decoder
from streams.wall.flat import columns_of, flat_events
from streams.wall.keys import Secret
from streams.wall.publishers import PublisherKeys
from streams.wall.reader import RECORDS_AT_ONCE, JsonDecoder, Reading
from streams.wall.rules import Judged, Rules
from streams.wall.settings import WallSettings
from streams.wall.sightings import Sightings, Verdict
from streams.wall.times import Times

_JUDGED_AT_ONCE = 2048
_MOST_EXCHANGES = 1000
"""Every frame carries its batch's names, and must fit one Kafka message."""
_POINT = re.compile(r"\s*([-+]?\d+(?:\.\d+)?)\s*,\s*([-+]?\d+(?:\.\d+)?)\s*")


class Record(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...


class Wall:
    """What it gives for a record depends on that record, the secret and the settings alone."""

    def __init__(self, secret: Secret, settings: WallSettings) -> None:
        self.settings = settings
        self.rules = Rules(settings)
        self._secret = secret
        self._json = JsonDecoder(coordinates=self.rules.reads_coordinates)
        self._times = Times(settings.timezone)
        self._decoder = load_decoder(settings.decoder) if settings.decoder else None
        self._location_mask = np.uint64(2**64 - 2 ** (64 - settings.location_bits))
        self._publishers = PublisherKeys(secret)
        if settings.cities:
            city_names()  # The gazetteer takes over a second to load, so not in the first batch.

    def records(self, records: Iterable[Record], exchange: str = "") -> Sightings:
        """`exchange` is the sender of events that name none, in themselves or in a header."""
        stream = iter(records)
        parts: list[Sightings] = []
        while True:
            reading = Reading(self._json, self.rules)
            offsets: list[int] = []
            stamps: list[int] = []
            while reading.records < _JUDGED_AT_ONCE and (some := list(islice(stream, RECORDS_AT_ONCE))):
                offsets += [record.offset for record in some]
                stamps += [record.timestamp for record in some]
                reading.add(self._values(some), partial(_sender, some, exchange))
            if reading.records or not parts:
                offset, arrival = (np.fromiter(column, np.int64, len(column)) for column in (offsets, stamps))
                parts.append(self.seal(reading.judged(self._times, offset, arrival, arrival.astype(np.float64))))
            if reading.records < _JUDGED_AT_ONCE:
                return joined(parts) if len(parts) > 1 else parts[0]

    def _values(self, records: Sequence[Record]) -> list[bytes]:
        values = [record.value or b"" for record in records]
        if decoder := self._decoder:
            return [decoder(value) if 0 < len(value) <= limits.RECORD_BYTES else b"" for value in values]
        return values

    def seal(self, judged: Judged) -> Sightings:
        """Swaps raw ids and locations for keys."""
        accepted = judged.verdict == Verdict.ACCEPT.value
        named = accepted | judged.refusal
        device, location = np.zeros((2, len(accepted)), np.uint64)
        device[named] = self._secret.devices.keys(judged.device[named].tolist())
        location[accepted] = self._keyed(judged.location[accepted].tolist())
        publisher = self._publishers.of(judged.publisher.tolist()) * accepted
        exchange, names = _distinct(judged.exchange, judged.exchanges)
        return Sightings(
            judged.offset,
            judged.verdict,
            judged.refusal,
            device,
            location,
            judged.slot,
            judged.count,
            exchange,
            names,
            publisher,
            judged.city if self.settings.cities else None,
        )

    def location_keys(self, texts: Sequence[str]) -> Keys:
        """The stored key of each place id, IP address or "lat,lon", as users type them."""
        is_address = addresses.locate(objects([text.strip() for text in texts]), None)[1] != Verdict.NO_LOCATION
        rows: list[dict[str, str]] = []
        for text, address in zip(texts, is_address.tolist(), strict=True):
            point = _POINT.fullmatch(text)
            rows.append({"lat": point[1], "lon": point[2]} if point else {"ip" if address else "place": text})
        columns, malformed = columns_of(rows)
        location, verdict = self.rules.locate(flat_events(columns, np.zeros(len(rows)), malformed, None))
        if len(unusable := verdict.nonzero()[0]):
            reason = Verdict(verdict[unusable[0]]).label
            raise GeosimError(f"Place number {unusable[0] + 1} is never stored: its events are dropped as {reason}.")
        return self._keyed(location.tolist())

    def _keyed(self, locations: Iterable[str]) -> Keys:
        return self._secret.locations.keys(locations) & self._location_mask


def _sender(records: Sequence[Record], otherwise: str, at: int) -> str:
    for name, value in records[at].headers or ():
        if value and name.lower() == "exchange":
            return value.decode(errors="replace")
    return otherwise


def joined(batches: Sequence[Sightings]) -> Sightings:
    """Consecutive batches of one source as one."""
    columns = {
        field.name: np.concatenate([getattr(batch, field.name) for batch in batches])
        for field in fields(Sightings)
        if not field.name.startswith("exchange") and getattr(batches[0], field.name) is not None
    }
    names: list[str] = []
    codes = []
    for batch in batches:
        codes.append(batch.exchange.astype(np.int64) + len(names))
        names += batch.exchanges
    exchange, names = _distinct(np.concatenate(codes), names)
    return Sightings(**columns, exchange=exchange, exchanges=names)


def _distinct(codes: NDArray[np.int64], names: list[str]) -> tuple[NDArray[np.uint16], list[str]]:
    """The same column over names that are used and do not repeat."""
    index: dict[str, int] = {}
    renumbered = np.zeros(len(names), np.uint16)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        name = names[code] if names[code] in index or len(index) < _MOST_EXCHANGES else "other"
        renumbered[code] = index.setdefault(name, len(index))
    return renumbered[codes], list(index)
