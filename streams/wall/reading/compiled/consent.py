"""The readers of consent strings in `rules.consent`, as machine code. All the rules are there."""

from inspect import getmembers, isfunction

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints
from geosim.streams.wall.reading.compiled.machine import entry_using
from geosim.streams.wall.rules import consent, limits
from geosim.streams.wall.rules.consent import bits, gpp, tcf, us_sections

for _module in bits, gpp, tcf, us_sections:
    for _, _function in getmembers(_module, isfunction):
        if _function.__module__ == _module.__name__:
            register_jitable(_function)

_DIGIT_OF = np.frombuffer(bits.DIGIT_OF, np.uint8)
_LONGEST = limits.PRIVACY_CHARS


@register_jitable
def _read(digits: NDArray[np.uint8], is_gpp: bool, vendor: int, findings: int) -> int:
    return gpp.read(digits, vendor, findings) if is_gpp else tcf.read(digits, vendor)  # type: ignore[arg-type]


@entry_using(consent)
def read_one(digits: bytes, is_gpp: bool, vendor: int, findings: int) -> int:
    """The findings of a GPP or a TCF string. `findings` are those of the `gpp_sid` beside it."""
    return int(_read(np.frombuffer(digits, np.uint8).copy(), is_gpp, vendor, findings))


@entry_using(consent)
def read_column(data: NDArray[np.uint8], starts: Ints, sizes: Ints, is_gpp: bool, vendor: int, findings: Ints) -> Ints:
    """The same for spans of text. Slices keep it inside `data`, whatever the spans are."""
    found = np.empty(len(starts), np.int64)
    digits = np.empty(_LONGEST, np.uint8)
    for row in range(len(starts)):
        text = data[starts[row] :][: sizes[row]][:_LONGEST]
        for at in range(len(text)):
            digits[at] = _DIGIT_OF[text[at]]
        found[row] = _read(digits[: len(text)], is_gpp, vendor, findings[row])
    return found
