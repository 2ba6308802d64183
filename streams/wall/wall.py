"""The outer wall: raw records in, keyed sightings out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Keys
from geosim.streams.model.sightings import Sightings, Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.gazetteer.names import names as city_names
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.keys.publishers import keys_of_column
from geosim.streams.wall.reading.decoders import load_decoder
from geosim.streams.wall.reading.flat import columns_of, flat_events
from geosim.streams.wall.reading.naming.events import NamedEvents
from geosim.streams.wall.reading.naming.names import Naming
from geosim.streams.wall.reading.reader import Reader, Records
from geosim.streams.wall.rules import addresses, limits
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.typed_ids import looks_personal
from geosim.streams.wall.rules.verdicts import Judged, Rules

_MOST_EXCHANGES = 1000
"""Every frame carries its batch's names, and must fit one Kafka message."""
_POINT = re.compile(r"\s*([-+]?\d+(?:\.\d+)?)\s*,\s*([-+]?\d+(?:\.\d+)?)\s*")


class Wall:
    """What it gives for a record depends on that record, the secret and the settings alone."""

    def __init__(self, secret: Secret, settings: WallSettings) -> None:
        self.settings = settings
        self.rules = Rules(settings)
        self._secret = secret
        self._reader = Reader(self.rules, Times(settings.timezone), NamedEvents(Naming(envelope=settings.envelope)))
        self._decoder = load_decoder(settings.decoder) if settings.decoder else None
        self._location_mask = np.uint64(2**64 - 2 ** (64 - settings.location_bits))
        if settings.cities:
            city_names()  # The gazetteer takes over a second to load, so not in the first batch.

    def scan(self) -> None:
        """Gets ready for a long stream."""
        self._reader.scan()

    def records(self, batches: Iterable[Records], exchange: str = "") -> Sightings:
        """`exchange` is the sender of events that name none, in themselves or in a header."""
        parts = [self._sightings_of(records, exchange) for records in batches] or [
            self._sightings_of(Records.of([], 0, 0), "")
        ]
        return joined(parts) if len(parts) > 1 else parts[0]

    def _sightings_of(self, records: Records, exchange: str) -> Sightings:
        values, offset, arrival, sender = records
        if decoder := self._decoder:
            texts = [decoder(value) if 0 < len(value) <= limits.RECORD_BYTES else b"" for value in values.encoded()]
            values = Texts.of_bytes(texts)
        sender = sender.otherwise(Coded.same(exchange, len(offset)))
        return self.to_sightings(
            self._reader.judged(Records(values, offset, arrival, sender), arrival.astype(np.float64))
        )

    def to_sightings(self, judged: Judged) -> Sightings:
        """Swaps raw ids and locations for keys."""
        accepted = judged.verdict == Verdict.ACCEPT.value
        named = accepted | judged.refusal
        device, location = np.zeros((2, len(accepted)), np.uint64)
        device[named] = self._secret.devices.keys(judged.device[named])
        location[accepted] = self._location_keys(judged.location[accepted])
        publisher = keys_of_column(self._secret, judged.publisher) * accepted
        return Sightings(
            judged.offset,
            judged.verdict,
            judged.refusal,
            device,
            location,
            judged.slot,
            judged.count,
            *_exchanges(judged.exchange),
            publisher,
            judged.city if self.settings.cities else None,
            judged.device_kind * accepted,
        )

    def location_keys(self, texts: Sequence[str]) -> Keys:
        """The stored key of each place id, IP address or "lat,lon", as users type them."""
        is_address = addresses.locate(Texts.of([text.strip() for text in texts]), None)[1] != Verdict.NO_LOCATION
        rows: list[dict[str, str]] = []
        for text, address in zip(texts, is_address.tolist(), strict=True):
            point = _POINT.fullmatch(text)
            rows.append({"lat": point[1], "lon": point[2]} if point else {"ip" if address else "place": text})
        columns, malformed = columns_of(rows)
        location, verdict = self.rules.locate(flat_events(columns, np.zeros(len(rows)), malformed, None))
        if len(unusable := verdict.nonzero()[0]):
            reason = Verdict(verdict[unusable[0]]).label
            raise GeosimError(f"Place number {unusable[0] + 1} is never stored: its events are dropped as {reason}.")
        return self._location_keys(location)

    def _location_keys(self, locations: Texts) -> Keys:
        return self._secret.locations.keys(locations) & self._location_mask


def joined(batches: Sequence[Sightings]) -> Sightings:
    """Consecutive batches of one source as one."""
    columns = {
        field.name: np.concatenate([getattr(batch, field.name) for batch in batches])
        for field in fields(Sightings)
        if not field.name.startswith("exchange") and getattr(batches[0], field.name) is not None
    }
    exchange, names = _exchanges(Coded.join([Coded(one.exchange.astype(np.int64), one.exchanges) for one in batches]))
    return Sightings(**columns, exchange=exchange, exchanges=names)


def _exchanges(column: Coded) -> tuple[NDArray[np.uint16], list[str]]:
    """The same column over names that are used and do not repeat. Names are not hashed, so none may be an id."""
    column = column.mapped(lambda name: "other" if looks_personal(str(name)[: limits.ID_CHARS]) else str(name))
    if len(column.values) > _MOST_EXCHANGES:
        kept = set(list(dict.fromkeys(column.each(str, object)))[:_MOST_EXCHANGES])
        column = column.mapped(lambda name: name if name in kept else "other")
    return column.codes.astype(np.uint16), list(column.values)
