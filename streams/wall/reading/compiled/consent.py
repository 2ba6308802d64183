"""The readers of consent strings in `rules.consent`, as machine code. All the rules are there."""

from inspect import getmembers, isfunction

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns import values
from geosim.streams.wall.reading.compiled.machine import entry_using
from geosim.streams.wall.rules import limits
from geosim.streams.wall.rules.consent import bits, findings, gpp, tcf, us_layouts, us_sections

MODULES = bits, findings, gpp, tcf, us_layouts, us_sections, limits, values
"""The machine code is made again when one of these changes."""

for _module in bits, gpp, tcf, us_sections:
    for _, _function in getmembers(_module, isfunction):
        if _function.__module__ == _module.__name__:
            register_jitable(_function)

_DIGIT_OF = np.frombuffer(bits.DIGIT_OF, np.uint8)
_LONGEST, _LONGEST_NULL = limits.PRIVACY_CHARS, max(map(len, values.NULLS))
UNUSUAL = -1
"""It has every bit set, so it also outlasts being combined with other findings."""


@register_jitable
def _read(digits: NDArray[np.uint8], is_gpp: bool, vendor: int, beside: int) -> int:
    return gpp.read(digits, vendor, beside) if is_gpp else tcf.read(digits, vendor)  # type: ignore[arg-type]


@entry_using(*MODULES)
def read_one(digits: bytes, is_gpp: bool, vendor: int, beside: int) -> int:
    """The findings of a GPP or a TCF string. `beside` are the findings of the `gpp_sid` beside it."""
    return int(_read(np.frombuffer(digits, np.uint8).copy(), is_gpp, vendor, beside))


@register_jitable
def read_span(text: NDArray[np.uint8], room: NDArray[np.uint8], is_gpp: bool, vendor: int, beside: int) -> int:
    """The same for a string's bytes, with room for its digits. UNUSUAL if it may be a null word, padded or too long."""
    if not _LONGEST_NULL < len(text) <= min(_LONGEST, len(room)):
        return UNUSUAL
    if min(text[0], text[-1]) <= ord(" ") or max(text[0], text[-1]) > ord("~"):
        return UNUSUAL
    for at in range(len(text)):
        room[at] = _DIGIT_OF[text[at]]
    return int(_read(room[: len(text)], is_gpp, vendor, beside))


@entry_using(*MODULES)
def read_column(data: NDArray[np.uint8], starts: Ints, sizes: Ints, is_gpp: bool, vendor: int, beside: Ints) -> Ints:
    """`read_span` for each of some spans. Slices keep it inside `data`, whatever the spans are."""
    found = np.empty(len(starts), np.int64)
    room = np.empty(_LONGEST, np.uint8)
    for row in range(len(starts)):
        found[row] = read_span(data[starts[row] :][: sizes[row]], room, is_gpp, vendor, beside[row])
    return found
