"""The outer wall: raw records in, keyed sightings out."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from streams.wall import limits
from streams.wall.decoders import load_decoder
from streams.wall.keys import Secret
from streams.wall.reader import JsonDecoder, judge_json
from streams.wall.rules import Judged, Rules
from streams.wall.settings import WallSettings
from streams.wall.sightings import Sightings, Verdict
from streams.wall.times import Times

_MOST_EXCHANGES = 2**16 - 1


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

    def records(self, records: Sequence[Record], exchange: str = "") -> Sightings:
        """`exchange` is the sender of events that name none, in themselves or in a header."""

        def sender(at: int) -> str:
            for name, value in records[at].headers or ():
                if value and name.lower() == "exchange":
                    return value.decode(errors="replace")
            return exchange

        values = [record.value or b"" for record in records]
        if decoder := self._decoder:
            values = [decoder(value) if 0 < len(value) <= limits.RECORD_BYTES else b"" for value in values]
        offset = np.fromiter([record.offset for record in records], np.int64, len(records))
        arrival = np.fromiter([record.timestamp for record in records], np.int64, len(records))
        decoded, undated = self._json.decode(values), arrival.astype(np.float64)
        return self.seal(judge_json(decoded, self.rules, self._times, offset, arrival, undated, sender))

    def seal(self, judged: Judged) -> Sightings:
        """Swaps raw ids and locations for keys."""
        accepted = judged.verdict == Verdict.ACCEPT.value
        named = accepted | judged.refusal
        device, location = np.zeros((2, len(accepted)), np.uint64)
        device[named] = self._secret.devices.keys(judged.device[named].tolist())
        location[accepted] = self._secret.locations.keys(judged.location[accepted].tolist()) & self._location_mask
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
        )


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
