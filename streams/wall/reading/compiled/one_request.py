"""One request's scan, consent strings and id in one call, as each call of machine code has its cost.

Ids in their usual spellings need no rule, and are copied out as `rules.devices` would give them. Others are given up.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.consent import MODULES, read_span
from geosim.streams.wall.reading.compiled.machine import entry_using
from geosim.streams.wall.reading.compiled.scanning import KIND_BITS, NO_CODE, SIZE_BITS, Buffers, CodeTable, scan
from geosim.streams.wall.reading.compiled.syntax import PLAIN
from geosim.streams.wall.rules import devices, ids, limits
from geosim.streams.wall.rules.devices import STARTS_OF_NO_IDS, USUAL_FIRST_TWO, VISIBLE
from geosim.streams.wall.rules.ids import ZERO_UUID

Bytes = NDArray[np.uint8]

PATHS = (
    *("device.ifa", "device.ext.ifv", "device.dpidsha1", "device.dpidmd5", "user.buyeruid"),
    *("user.eids", "user.ext.eids", "user.consent", "user.ext.consent", "regs.gpp", "regs.ext.gpp"),
)
"""The columns that `scan_one` reads."""
_IFA, _IFV, _SHA1, _MD5, _BUYERUID, _EIDS, _EXT_EIDS, _TCF, _EXT_TCF, _GPP, _EXT_GPP = range(len(PATHS))

UNKNOWN = -1
SPARE_CELLS = 3

_ZERO_UUID, _PREFIX, _MM = (np.frombuffer(text, np.uint8) for text in (ZERO_UUID.encode(), b"buyeruid:", b'"mm"'))
_HEX = np.isin(np.arange(256), list(b"0123456789abcdefABCDEF"))
_LONGEST_ID = limits.ID_CHARS
ID_BYTES = len(_PREFIX) + _LONGEST_ID


@entry_using(*MODULES, devices, ids, holds_gil=True)
def scan_one(
    plan: Ints,
    slots: NDArray[np.int8],
    table: CodeTable,
    buffers: Buffers,
    columns: Ints,
    cells: Ints,
    out: Bytes,
    findings_of_codes: Ints,
    vendor: int,
    request: bytes,
) -> tuple[int, int, int]:
    """The request's code, its findings, and the size of its canonical id, which then stands at the start of `out`.

    The size is 0 if the request is not a usual one, or if its code's findings are still UNKNOWN. `columns` has the row
    of `cells` for each of the PATHS. `cells` is for one record, and ends with SPARE_CELLS more rows.
    """
    cells[:] = 0
    start, size, code, copied = cells[-3], cells[-2], cells[-1], out[ID_BYTES:]
    size[0] = len(request)
    scan(plan, slots, table, buffers, False, np.frombuffer(request, np.uint8), start, size, code, cells, copied)
    beside = UNKNOWN if code[0] == NO_CODE else findings_of_codes[code[0]]
    if beside == UNKNOWN:
        return code[0], 0, 0
    found = beside
    for path in range(_TCF, _EXT_GPP + 1):
        text = _string(cells[columns[path], 0], copied)
        if len(text):
            found |= read_span(text, buffers.key, path >= _GPP, vendor, beside)
    return code[0], found, _usual_id(columns, cells, copied, out) if found >= 0 else 0


@register_jitable
def _usual_id(columns: Ints, cells: Ints, copied: Bytes, to: Bytes) -> int:
    ifa = _string(cells[columns[_IFA], 0], copied)
    if len(ifa):
        may_be_ifv = _folded_start(ifa) == _folded_start(_string(cells[columns[_IFV], 0], copied))
        return 0 if may_be_ifv else _copy_uuid(ifa, to)
    for path in _SHA1, _MD5:
        if len(_string(cells[columns[path], 0], copied)):
            return 0
    for path in _EIDS, _EXT_EIDS:
        if _has_match_method(_raw(cells[columns[path], 0], copied)):
            return 0
    return _copy_buyeruid(_string(cells[columns[_BUYERUID], 0], copied), to)


@register_jitable
def _copy_uuid(text: Bytes, to: Bytes) -> int:
    if len(text) != len(_ZERO_UUID) or _folded_start(text) == _folded_start(_ZERO_UUID):
        return 0
    for at in range(len(text)):
        if not (text[at] == ord("-") if _ZERO_UUID[at] == ord("-") else _HEX[text[at]]):
            return 0
        to[at] = text[at] | 0x20
    return len(text)


@register_jitable
def _copy_buyeruid(text: Bytes, to: Bytes) -> int:
    if not 2 <= len(text) <= _LONGEST_ID or not USUAL_FIRST_TWO[text[1], text[0]]:
        return 0
    start = _folded_start(text)
    for no_id in STARTS_OF_NO_IDS:
        if start == no_id:
            return 0
    for at in range(len(_PREFIX)):
        to[at] = _PREFIX[at]
    for at in range(len(text)):
        if not VISIBLE[text[at]]:
            return 0
        to[len(_PREFIX) + at] = text[at]
    return len(_PREFIX) + len(text)


@register_jitable
def _has_match_method(text: Bytes) -> bool:
    for at in range(len(text) - 3):
        if text[at + 1] == _MM[1] and text[at + 2] == _MM[2] and text[at] == _MM[0] and text[at + 3] == _MM[3]:
            return True
    return False


@register_jitable
def _folded_start(text: Bytes) -> np.uint64:
    """As `Texts.folded_starts`."""
    start = np.uint64(0x2020202020202020)
    for at in range(min(len(text), 8)):
        start |= np.uint64(text[at]) << np.uint64(8 * at)
    return start


@register_jitable
def _raw(cell: int, copied: Bytes) -> Bytes:
    start = cell >> (KIND_BITS + SIZE_BITS)
    return copied[start : start + (cell >> KIND_BITS & (1 << SIZE_BITS) - 1)]


@register_jitable
def _string(cell: int, copied: Bytes) -> Bytes:
    return _raw(cell, copied)[1:-1] if cell & PLAIN else copied[:0]
