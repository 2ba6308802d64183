"""A column of device ids in canonical form. The usual spellings skip the rule in `ids`, and give what it would."""

import string
from collections.abc import Callable

import numpy as np

from geosim.scoring.arrays import Mask, among
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Memo
from geosim.streams.wall.rules.ids import NO_IDS, ZERO_UUID, canonical_device

_UUID = len(ZERO_UUID)
_HYPHENS = [at for at, sign in enumerate(ZERO_UUID) if sign == "-"]
_SHORT = 16
_DIGIT, _LETTER, _JOINER = 1, 2, 4
_CLASSES = np.zeros(256, np.uint8)
for _signs, _class in (string.digits, _DIGIT), (string.ascii_letters, _LETTER), ("_-", _JOINER):
    _CLASSES[list(_signs.encode())] = _class

VISIBLE = np.array([byte if ord("!") <= byte <= ord("~") else 0 for byte in range(256)], np.uint8)
_VISIBLE_BUT_COLON = VISIBLE * (np.arange(256) != ord(":"))
USUAL_FIRST_TWO = np.tile(_CLASSES & (_DIGIT | _LETTER) != 0, (256, 1))
"""By a text's second byte and its first."""
USUAL_FIRST_TWO[list(b".,")] = False  # As in 1.2E+18.
USUAL_FIRST_TWO[list(b"0-{}\0"), ord("0")] = False
STARTS_OF_NO_IDS = np.unique(Texts.of(sorted(NO_IDS)).folded_starts())


def devices(texts: Texts, rule: Callable[[str], str | None] = canonical_device) -> Texts:
    """The canonical id for each text, or none."""
    result = _lower_case_uuids(texts)
    rest = (texts.given & ~result.given).nonzero()[0]
    for is_kept in _is_numbered, _is_opaque:
        if len(rest) and rule is canonical_device:
            kept = is_kept(texts[rest])
            result, rest = result.replaced(rest[kept], texts[rest[kept]]), rest[~kept]
    if not len(rest):
        return result
    canonical: Memo[str, str] = Memo(lambda text: rule(text) or "")
    return result.replaced(rest, Texts.of(list(map(canonical.__getitem__, texts[rest].tolist()))))


def are_usual_ids(texts: Texts) -> Mask:
    """Which texts `ids.opaque` and `ids.cookie_id` surely keep as they are. Others may be kept too."""
    return texts.translated(VISIBLE).given & start_as_ids(texts)


def start_as_ids(texts: Texts) -> Mask:
    """Which texts start unlike any macro, word such as `null`, run of zeros or rounded number."""
    first, second = texts.padded(2).T
    usual: Mask = USUAL_FIRST_TWO[second, first] & ~among(texts.folded_starts(), STARTS_OF_NO_IDS)
    return usual


def _lower_case_uuids(texts: Texts) -> Texts:
    """The texts that are UUIDs with hyphens, and do not start as the zero id does. Any other is absent."""
    sized = (texts.size == _UUID).nonzero()[0]
    given = texts[sized].windows(_UUID)
    lower = given | np.uint8(0x20)
    is_wrong = (given - ord("0") > 9) & (lower - ord("a") > 5)
    for at in _HYPHENS:
        is_wrong[:, at] = given[:, at] != ord("-")
    is_wrong[:, 0] |= given.view(np.uint32)[:, 0] == int.from_bytes(b"0000")
    start, size = np.zeros((2, len(texts)), np.int64)
    start[sized], size[sized] = np.arange(0, lower.size, _UUID), _UUID
    size[sized[is_wrong.ravel().nonzero()[0] // _UUID]] = 0
    return Texts(lower.ravel(), start, size)


def _is_opaque(texts: Texts) -> Mask:
    """Ids that have no colon, as a namespace would, and are of a length that no spelling of a UUID has."""
    opaque: Mask = texts.translated(_VISIBLE_BUT_COLON).given & start_as_ids(texts)
    return opaque & ((texts.size < _UUID - len(_HYPHENS)) | (texts.size > _UUID + len("{}")))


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
