"""Reads plain bid requests many times faster than the decoder, and leaves every other record to it.

Ids, addresses, times, publishers, coordinates and consent strings differ by record, and become columns. The other
fields that the wall reads have few distinct values. Requests that spell those alike get one code, and the decoder and
the rules see just one request of each code. So such a field can be added to `openrtb` with no change here.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, get_args

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints, Mask
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.reading import geo, request_ids, requests
from geosim.streams.wall.reading.cells import CellScanner, Field, RequestCells, TableRecords
from geosim.streams.wall.reading.compiled import syntax
from geosim.streams.wall.reading.compiled.scanning import MOST_CODES, NO_CODE, CodeTable
from geosim.streams.wall.reading.consent_strings import consent_strings
from geosim.streams.wall.reading.fields import PRIVACY
from geosim.streams.wall.reading.layers import WRAPPERS, layers_of, unwrap
from geosim.streams.wall.reading.openrtb import LocatedRequest, Request
from geosim.streams.wall.reading.publishers import request_publisher
from geosim.streams.wall.reading.requests import Requests
from geosim.streams.wall.reading.signals import findings_without_strings

_DEVICE_MARKS = ("device.ifa", "device.ip", "device.ipv6")
_CONSENT_STRINGS = {"user.consent": False, "user.ext.consent": False, "regs.gpp": True, "regs.ext.gpp": True}
"""Each with whether it is a GPP string."""
_TEXTS = (*_DEVICE_MARKS, *_CONSENT_STRINGS, "device.ext.ifv", "app.bundle", "site.domain")
"""Columns that must be plain strings."""
_HASHED_IDS, _EIDS = ("device.dpidsha1", "device.dpidmd5"), ("user.eids", "user.ext.eids")
_COLUMNS = (*_TEXTS, *_HASHED_IDS, *_EIDS, "user.buyeruid", "user.id", "ts", "app", "site")
_GEO = {name: f"device.geo.{name}" for name in geo.RAW_FIELDS}

_SAMPLES = {syntax.PLAIN: b'"a"', syntax.INTEGER: b"1", syntax.DECIMAL: b"1.5", syntax.NULL: b"null"}
_NOT_SEEN, _FOR_DECODER = -1, -2
"""What a code has in place of its packed flags."""

_decode = msgspec.json.Decoder(Request).decode


class CodeFacts(NamedTuple):
    """What all requests of one code have in common."""

    packed_flags: int
    findings: int
    """Of all signals but the consent strings."""
    exchange: object
    country: object


class Scanner:
    def __init__(self, vendor: int | None, coordinates: bool = False) -> None:
        self._strings = consent_strings(vendor)
        self._coordinates = coordinates
        self._scanner = CellScanner(request_fields(coordinates))
        self._forget_codes()
        self.read(Texts.of([]))

    def _forget_codes(self) -> None:
        self._scanner.code_table = CodeTable.empty()
        # What each code stands for. The extra, last entry is that of NO_CODE.
        self._packed_flags = np.append(np.full(MOST_CODES, _NOT_SEEN), _FOR_DECODER)
        self._findings = np.zeros(MOST_CODES, np.int64)
        self._exchanges: list[Any] = [None] * MOST_CODES
        self._countries: list[Any] = [None] * MOST_CODES

    def read(self, records: Texts | TableRecords) -> tuple[Mask, Requests]:
        """Which records are plain requests, and those."""
        if self._scanner.code_table.is_half_full:
            self._forget_codes()
        codes, cells = self._scanner.scan(records) if isinstance(records, Texts) else records.scanned_by(self._scanner)
        codes[~_names_a_device(cells) | _ifa_may_be_ifv(cells)] = NO_CODE
        self._learn_codes(records, codes)
        plain = self._packed_flags[codes] >= 0
        if not plain.all():
            codes, cells = codes[plain], cells[plain]

        def decoded(rows: Ints) -> Iterator[Request]:
            return map(_request, records[plain.nonzero()[0][rows]].encoded())

        publisher = cells.strings("app.bundle").otherwise(cells.strings("site.domain"))
        has_channel = cells.is_of("app", syntax.OBJECT) | cells.is_of("site", syntax.OBJECT)
        unnamed = (has_channel & ~publisher.given).nonzero()[0]
        ifa, countries = cells.strings("device.ifa"), Coded(codes, self._countries)
        return plain, Requests(
            ifa=ifa,
            cookies=None if ifa.given.all() else _cookies(cells),
            ip=cells.strings("device.ip"),
            ipv6=cells.strings("device.ipv6"),
            timestamps=cells.values("ts"),
            packed_flags=self._packed_flags[codes],
            findings=self._with_consent_strings(self._findings[codes], cells),
            exchange=Coded(codes, self._exchanges).trimmed(),
            publisher=publisher.replaced(unnamed, Texts.of(list(map(request_publisher, decoded(unnamed))))),
            decoded=decoded,
            geos=geo.Geos({name: cells.raw(path) for name, path in _GEO.items()}, countries)
            if self._coordinates
            else None,
        )

    def _learn_codes(self, records: Texts | TableRecords, codes: Ints) -> None:
        """Decodes one request of each new code. If that fails, the fault may lie in a column, so it is tried again."""
        new = (self._packed_flags[codes] == _NOT_SEEN).nonzero()[0]
        if not len(new):
            return
        distinct, first = np.unique(codes[new], return_index=True)
        for code, text in zip(distinct.tolist(), records[new[first]].encoded(), strict=True):
            with suppress(ValueError):
                facts = facts_of_code(text) or CodeFacts(_FOR_DECODER, 0, None, None)
                self._packed_flags[code], self._findings[code], self._exchanges[code], self._countries[code] = facts

    def _with_consent_strings(self, beside: Ints, cells: RequestCells) -> Ints:
        findings = beside.copy()
        for path in filter(cells.has_any, _CONSENT_STRINGS):
            findings |= self._strings.read_column(cells.strings(path), _CONSENT_STRINGS[path], beside)
        return findings


def facts_of_code(text: bytes) -> CodeFacts | None:
    """From one of its requests. None if they are all left to the decoder, and ValueError if this one is malformed."""
    request = _request(text)
    if (device := request.device) is None or request_ids.is_fleeting(device):
        return None
    findings = 0
    for layer in layers_of(request):
        findings |= findings_without_strings(layer)
    flags = requests.packed_flags(requests.flag_fields(request, device))
    return CodeFacts(flags, findings, request.exchange, device.geo and device.geo.country)


@cache
def request_fields(coordinates: bool) -> tuple[Field, ...]:
    return tuple(_fields(LocatedRequest if coordinates else Request, ""))


def _request(text: bytes) -> Request:
    return unwrap(_decode(text))


def _names_a_device(cells: RequestCells) -> Mask:
    """As `layers.has_device`."""
    ifa, ip, ipv6 = (cells.strings(path).given for path in _DEVICE_MARKS)
    return ifa | ip | ipv6


def _ifa_may_be_ifv(cells: RequestCells) -> Mask:
    """Such an IFA is fleeting, whatever other requests of its code are. Their starts are compared, in lower case."""
    ifa, ifv = cells.strings("device.ifa"), cells.strings("device.ext.ifv")
    alike: Mask = ifv.given & (ifv.size == ifa.size)
    if alike.any():
        alike[alike] = ifa[alike].folded_starts() == ifv[alike].folded_starts()
    return alike


def _cookies(cells: RequestCells) -> request_ids.Cookies:
    buyeruid, user_id = cells.strings("user.buyeruid"), cells.strings("user.id")
    others = np.zeros(len(user_id), bool)
    for path in _HASHED_IDS:
        others |= cells.strings(path).given
    for path in "user.buyeruid", "user.id":
        others |= cells.is_of(path, syntax.INTEGER)
    for path in filter(cells.has_any, _EIDS):
        others |= cells.has_key(path, request_ids.MATCH_METHOD_KEY)
    return request_ids.Cookies(buyeruid, user_id, decide_alone=~others)


def _fields(struct: type[msgspec.Struct], prefix: str) -> Iterator[Field]:
    """The plan for a struct. Values that go into the code may be of any kind, as decoding one request checks them."""
    for field in msgspec.structs.fields(struct):
        path = prefix + field.encode_name
        inner = [one for one in get_args(field.type) if isinstance(one, type) and issubclass(one, msgspec.Struct)]
        is_column = path in _COLUMNS or path in _GEO.values()
        if path in PRIVACY:
            yield Field(path, 0)  # Signals beside the request are rare, and left to the decoder.
        elif path in WRAPPERS:
            yield Field(path, syntax.OBJECT, is_layer=True)
        elif inner:
            yield Field(path, syntax.OBJECT | syntax.NULL, is_column)
            yield from _fields(inner[0], f"{path}.")
        elif path in _TEXTS:
            yield Field(path, syntax.PLAIN | syntax.NULL, is_column)
        elif field.type is msgspec.Raw:
            yield Field(path, syntax.ANY, is_column)
        elif is_column:
            yield Field(path, sum(kind for kind, sample in _SAMPLES.items() if _fits(sample, field.type)), is_column)
        else:
            yield Field(path, syntax.ANY, is_in_code=True)


def _fits(sample: bytes, kind: Any) -> bool:
    with suppress(msgspec.ValidationError):
        msgspec.json.decode(sample, type=kind)
        return True
    return False
