"""A column of device ids in canonical form. The usual spellings skip the rule in `ids`, and give what it would."""

import string
from collections.abc import Callable

import numpy as np

from geosim.scoring.arrays import Mask
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Memo
from geosim.streams.wall.rules.ids import ZERO_UUID, canonical_device

_UUID = len(ZERO_UUID)
_HYPHENS = [at for at, sign in enumerate(ZERO_UUID) if sign == "-"]
_SHORT = 16
_DIGIT, _LETTER, _JOINER = 1, 2, 4
_CLASSES = np.zeros(256, np.uint8)
for _signs, _class in (string.digits, _DIGIT), (string.ascii_letters, _LETTER), ("_-", _JOINER):
    _CLASSES[list(_signs.encode())] = _class


def devices(texts: Texts, rule: Callable[[str], str | None] = canonical_device) -> Texts:
    """The canonical id for each text, or none."""
    sized = (texts.size == _UUID).nonzero()[0]
    given = texts[sized].windows(_UUID)
    lower = given | np.uint8(0x20)
    odd = (given - ord("0") > 9) & (lower - ord("a") > 5)
    for at in _HYPHENS:
        odd[:, at] = given[:, at] != ord("-")
    odd[:, 0] |= given.view(np.uint32)[:, 0] == int.from_bytes(b"0000")
    start, size = np.zeros((2, len(texts)), np.int64)
    start[sized], size[sized] = np.arange(0, lower.size, _UUID), _UUID
    size[sized[odd.ravel().nonzero()[0] // _UUID]] = 0
    result, rest = Texts(lower.ravel(), start, size), (texts.size != size).nonzero()[0]
    if len(rest) and rule is canonical_device:
        numbered = _is_numbered(texts[rest])
        result, rest = result.replaced(rest[numbered], texts[rest[numbered]]), rest[~numbered]
    if not len(rest):
        return result
    canonical: Memo[str, str] = Memo(lambda text: rule(text) or "")
    return result.replaced(rest, Texts.of(list(map(canonical.__getitem__, texts[rest].tolist()))))


def _is_numbered(texts: Texts) -> Mask:
    """Short ids such as 123 or u123."""
    classes = _CLASSES.take(texts.padded(_SHORT))

    def count(wanted: int) -> np.typing.NDArray[np.uint8]:
        halves = np.bitwise_count((classes & wanted).view(np.uint64))
        return halves[:, 0] + halves[:, 1]

    last = _CLASSES.take(texts.data.take(texts.start + texts.size - 1))
    named = (classes[:, 0] == _LETTER) & (last == _DIGIT) & (count(_DIGIT | _LETTER | _JOINER) == texts.size)
    numbered: Mask = (texts.size < _SHORT) & (named | (count(_DIGIT) == texts.size))
    return numbered
