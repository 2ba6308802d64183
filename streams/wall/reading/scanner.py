"""Reads plain bid requests many times faster than the decoder, and leaves every other record to it.

Most fields that the wall reads have few distinct values. Requests that spell them alike get one code, and the decoder
and the rules see just one request of each code. So a field added to `openrtb` needs nothing here.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, reduce
from operator import or_
from typing import Any, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Column, Ints, Mask
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import objects
from geosim.streams.wall.reading import requests
from geosim.streams.wall.reading.compiled import fields, syntax
from geosim.streams.wall.reading.compiled.fields import KIND, SIZE, START, VALUE
from geosim.streams.wall.reading.compiled.machine import LANES
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.fields import PRIVACY
from geosim.streams.wall.reading.layers import WRAPPERS, layers_of, unwrap
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.reading.publishers import request_publisher
from geosim.streams.wall.reading.requests import Requests
from geosim.streams.wall.reading.signals import STRINGS, findings_without_strings

_STRINGS = ("user.consent", "user.ext.consent", "regs.gpp", "regs.ext.gpp")
_COLUMNS = ("device.ifa", "device.ip", "device.ipv6", "device.ext.ifv", "ts", *_STRINGS)
_IFA, _IP, _IPV6, _IFV, _TS = range(5)
_ON_DEMAND = ("device.dpidsha1", "device.dpidmd5", "user.id", "user.buyeruid", "user.eids", "user.ext.eids")
"""These differ by record too, but are needed only where there is no IFA."""
_NOT_PLAIN = tuple(name for name in Request.__struct_fields__ if name in PRIVACY)
"""Signals beside the request are rare."""
_TRAITS, _PUBLISHER = range(fields.FACETS)
_SAMPLES = {syntax.PLAIN: b'"a"', syntax.INTEGER: b"1", syntax.DECIMAL: b"1.5", syntax.NULL: b"null"}
_ANY = sum(_SAMPLES) | syntax.OTHER
_UNKNOWN, _FOR_DECODER = -1, -2

_decode = msgspec.json.Decoder(Request).decode


class Scanner:
    """Making the first one loads the machine code, or after an installation compiles it."""

    def __init__(self, vendor: int | None) -> None:
        self._strings = consent_strings(vendor)
        self._room = fields.Room.empty()
        self._forget()
        self.read(Texts.of([]))

    def _forget(self) -> None:
        self._codes = fields.Codes.empty()
        # By code. The last entry stands for the code -1.
        self._meanings = np.full(fields.MOST_CODES + 1, _UNKNOWN)
        self._meanings[-1] = _FOR_DECODER
        self._findings = np.zeros(fields.MOST_CODES, np.int64)
        self._names: list[Any] = [None] * fields.MOST_CODES

    def read(self, records: Texts) -> tuple[Mask, Requests]:
        """Which records are plain requests, and those."""
        if self._codes.crowded:
            self._forget()
        coded, cells = (
            np.empty((fields.FACETS, len(records)), np.int64),
            np.zeros((len(_COLUMNS), 4, len(records)), np.int64),
        )
        out = np.empty(records.size.sum() + LANES, np.uint8)
        spans = np.ascontiguousarray(records.start), np.ascontiguousarray(records.size)
        used = fields.scan(*_plan(), self._codes, self._room, records.data, *spans, coded, cells, out)
        out = out[: used + LANES]

        ifa, ifv = _texts(out, cells[_IFA]), _texts(out, cells[_IFV])
        if len(both := (ifv.given & (ifv.size == ifa.size)).nonzero()[0]):
            # An IFA that may be the vendor's id is fleeting, whatever other requests of its code are.
            coded[:, both[(ifa[both].padded(8) | 0x20 == ifv[both].padded(8) | 0x20).all(axis=1)]] = -1
        coded[
            :, (cells[[_IFA, _IP, _IPV6], SIZE] * (cells[[_IFA, _IP, _IPV6], KIND] != syntax.NULL)).sum(axis=0) == 0
        ] = -1
        self._learn(records, coded[_TRAITS], self._traits)
        self._learn(records, coded[_PUBLISHER], lambda request: (0, 0, request_publisher(request)))
        plain = np.minimum(*self._meanings[coded]) >= 0
        if not plain.all():
            coded, cells, records = coded.compress(plain, axis=1), cells.compress(plain, axis=2), records[plain]

        findings = beside = self._findings[coded[_TRAITS]]
        for path in _STRINGS:
            texts = _texts(out, cells[_COLUMNS.index(path)])
            findings = findings | self._strings.read_column(texts, STRINGS[path.rpartition(".")[2]], beside)

        return plain, Requests(
            ifa=_texts(out, cells[_IFA]),
            ip=_texts(out, cells[_IP]),
            ipv6=_texts(out, cells[_IPV6]),
            stamps=_stamps(out, cells[_TS]),
            packed_flags=self._meanings[coded[_TRAITS]],
            findings=findings,
            exchange=Coded(coded[_TRAITS], self._names).trimmed(),
            publisher=Coded(coded[_PUBLISHER], self._names).trimmed(),
            whole=lambda rows: map(_request, records[rows].encoded()),
        )

    def _learn(self, records: Texts, codes: Ints, rule: Callable[[Request], tuple[int, int, object]]) -> None:
        """A request that cannot be decoded says nothing about its code, as the fault may lie in its other fields."""
        new = (self._meanings[codes] == _UNKNOWN).nonzero()[0]
        if len(new):
            distinct, first = np.unique(codes[new], return_index=True)
            for code, text in zip(distinct.tolist(), records[new[first]].encoded(), strict=True):
                with suppress(ValueError):
                    self._meanings[code], self._findings[code], self._names[code] = rule(_request(text))

    def _traits(self, request: Request) -> tuple[int, int, object]:
        device = request.device
        if device is None or (device.ext and requests.is_fleeting(device, device.ext)):
            return _FOR_DECODER, 0, None
        findings = reduce(or_, map(findings_without_strings, layers_of(request)))
        return requests.packed_flags(requests.flag_fields(request, device)), findings, request.exchange


def _request(text: bytes) -> Request:
    return unwrap(_decode(text))


def _texts(out: NDArray[np.uint8], cells: Ints) -> Texts:
    return Texts(out, cells[START], cells[SIZE] * (cells[KIND] != syntax.NULL))


def _values(out: NDArray[np.uint8], cells: Ints) -> list[Any]:
    """What the decoder would give for each cell."""
    values: list[Any] = _texts(out, cells).tolist()
    for row in (cells[KIND] != syntax.PLAIN).nonzero()[0].tolist():
        values[row] = msgspec.json.decode(values[row]) if values[row] else None
    return values


def _stamps(out: NDArray[np.uint8], cells: Ints) -> Column:
    absent = (cells[KIND] == 0) | (cells[KIND] == syntax.NULL)
    if (absent | ((cells[VALUE] >= 0) & (cells[VALUE] < 2**53))).all():
        return np.where(absent, np.nan, cells[VALUE])
    return objects(_values(out, cells))


@cache
def _plan() -> tuple[Ints, NDArray[np.int8]]:
    """The fields of `Request`, for `syntax.walk`."""
    listed = list(_fields(Request, ""))
    assert len(listed) < syntax.MOST_FIELDS
    paths = ["", *(path for path, _ in listed)]
    plan = np.zeros((len(paths), syntax.NAME + syntax.NAME_WORDS), np.int64)
    for row, (path, kinds) in enumerate(listed, 1):
        parent, _, name = path.rpartition(".")
        facet = _PUBLISHER if path.split(".")[0] in ("app", "site") else _TRAITS
        column = _COLUMNS.index(path) if path in _COLUMNS else -1
        own = path in _COLUMNS or path in _ON_DEMAND
        inside = 0 if path in WRAPPERS else row
        plan[row, : syntax.NAME] = kinds, paths.index(parent), inside, len(name), column, -1 if own else facet
        plan[row, syntax.NAME :] = np.frombuffer(name.encode().ljust(8 * syntax.NAME_WORDS, b"\0"), "<i8")
    return plan, syntax.slots_of(plan)


def _fields(struct: type[msgspec.Struct], prefix: str) -> Iterator[tuple[str, int]]:
    """Each field's path, and the kinds of value to go on with. Decoding a code's one request checks that code's."""
    for field in msgspec.structs.fields(struct):
        path = prefix + field.encode_name
        inner = [one for one in get_args(field.type) if isinstance(one, type) and issubclass(one, msgspec.Struct)]
        if path in _NOT_PLAIN:
            yield path, 0
        elif path in (_COLUMNS[_IFV], *_STRINGS):
            yield path, syntax.PLAIN | syntax.NULL
        elif path in WRAPPERS:
            yield path, syntax.OBJECT
        elif inner:
            yield path, syntax.OBJECT | syntax.NULL
            yield from _fields(inner[0], f"{path}.")
        elif (path in _COLUMNS or path in _ON_DEMAND) and field.type is not msgspec.Raw:
            yield path, sum(kind for kind, sample in _SAMPLES.items() if _fits(sample, field.type))
        else:
            yield path, _ANY


def _fits(sample: bytes, kind: Any) -> bool:
    with suppress(msgspec.ValidationError):
        msgspec.json.decode(sample, type=kind)
        return True
    return False
