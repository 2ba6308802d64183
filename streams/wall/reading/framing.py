"""Finding the events in a record's bytes, within the limits."""

import re
import zlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np
from numpy.typing import NDArray

from geosim.streams.wall.rules import limits

BOM = b"\xef\xbb\xbf"
GZIP = b"\x1f\x8b"
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode
_validate = msgspec.json.Decoder(msgspec.Raw).decode
_values = msgspec.json.Decoder(msgspec.Raw).decode_lines
_OBJECTS_MEET = re.compile(rb"\}\s*\{")
_OBJECT_LINE = re.compile(rb"^\[?\{.*\}\]?[ \t\r]*$", re.MULTILINE)


def split(record: bytes) -> list[bytes]:
    """The JSON text of each event. What cannot be read, or is over a limit, stands as b""."""
    if record.startswith(GZIP):
        record = _inflate(record)
    if len(record) > limits.RECORD_BYTES:
        return [b""]
    record = record.removeprefix(BOM).strip()
    pieces = [record]
    if not is_json(record):
        if not is_json_lines(record) or record.count(b"\n") > 2 * limits.RECORD_EVENTS:
            return [b""]
        pieces = [piece for line in record.split(b"\n") if line.strip() for piece in _end_to_end(line)]
    elif record.startswith(b"["):
        pieces = list(map(bytes, _elements(record)[: limits.RECORD_EVENTS + 1]))
    if len(pieces) > limits.RECORD_EVENTS:
        return [b""]
    return [b"" if len(piece) > limits.EVENT_BYTES or too_deep(piece) else piece for piece in pieces]


def _end_to_end(line: bytes) -> list[bytes]:
    """Some loggers write several objects on a line with nothing between them."""
    if 0 < len(_OBJECTS_MEET.findall(line)) <= limits.RECORD_EVENTS:
        with suppress(ValueError, RecursionError):
            return list(map(bytes, _values(line)))
    return [line]


def is_json_lines(text: bytes) -> bool:
    """Whether text is an event a line, rather than something indented. Some lines may be broken."""
    return not re.match(rb"\s*[\[{]\s*\n", text) and bool(_OBJECT_LINE.search(text))


def maybe_over_a_limit(records: Sequence[bytes]) -> list[int]:
    """The records that may be over a limit: long ones, and those with brackets enough to nest too deep."""
    if max(map(len, records), default=0) <= 2 * limits.NESTING:
        return []
    sizes = np.fromiter(map(len, records), np.int64, len(records))
    found: list[int] = np.flatnonzero(sizes > limits.EVENT_BYTES).tolist()
    long_enough = np.flatnonzero((sizes > 2 * limits.NESTING) & (sizes <= limits.EVENT_BYTES))
    for start in range(0, len(long_enough), 32):  # small groups stay in the processor's cache
        group = long_enough[start : start + 32]
        opens = np.flatnonzero(_opening(b"".join([records[at] for at in group.tolist()])))
        counts = np.diff(np.searchsorted(opens, np.cumsum(sizes[group])), prepend=0)
        found += group[counts > limits.NESTING].tolist()
    return found


def too_deep(text: bytes) -> bool:
    if len(text) <= 2 * limits.NESTING or np.count_nonzero(_opening(text)) <= limits.NESTING:
        return False
    return bool(np.cumsum(brackets(text)[1]).max(initial=0) > limits.NESTING)


def brackets(text: bytes) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
    """Where the brackets outside strings are, and for each 1 if it opens or -1 if it closes."""
    data = np.frombuffer(text.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    folded = data | 0x20
    at = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
    at = at[np.searchsorted(np.flatnonzero(data == ord('"')), at) % 2 == 0]
    return at, np.where(folded[at] == ord("{"), np.int8(1), np.int8(-1))


def _opening(text: bytes) -> NDArray[np.bool_]:
    opening: NDArray[np.bool_] = np.frombuffer(text, np.uint8) | 0x20 == ord("{")  # "[" differs by that bit
    return opening


def is_json(text: bytes) -> bool:
    try:
        _validate(text)
    except (ValueError, RecursionError):
        return False
    return not too_deep(text)


def _inflate(record: bytes) -> bytes:
    """Stops just past the limit, however much the record would inflate to."""
    inflated = bytearray()
    for _ in range(1_000):  # gzip members
        member = zlib.decompressobj(wbits=31)
        try:
            inflated += member.decompress(record, limits.RECORD_BYTES + 1 - len(inflated))
        except zlib.error:
            break
        if not member.eof or len(inflated) > limits.RECORD_BYTES:
            break
        if not (record := member.unused_data):
            return bytes(inflated)
    return b""
