"""The app or site that an event came from, in canonical form."""

import re
import string

import numpy as np

from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Memo
from geosim.streams.wall.rules import ids
from geosim.streams.wall.rules.devices import start_as_ids

_AROUND_A_DOMAIN = re.compile(r"^(https?://)?(www\.)?|/+$")
_WWW = b"www."
_USUAL_SIGNS = string.ascii_letters + string.digits + "._-"
_LOWER_CASE = np.zeros(256, np.uint8)
_LOWER_CASE[list(_USUAL_SIGNS.encode())] = list(_USUAL_SIGNS.lower().encode())


def canonical_publisher(given: object) -> str:
    """The form that is hashed, or "" for a value that names no publisher."""
    text = ids.opaque(str(given)) if type(given) in (str, int) else None
    return _AROUND_A_DOMAIN.sub("", text.casefold()) if text else ""


def canonical_publishers(texts: Texts) -> Texts:
    """The same for a column. Plain bundles and domains skip the rule above, and give what it would."""
    lower = texts.translated(_LOWER_CASE)
    others = (~(lower.given & start_as_ids(texts))).nonzero()[0]
    skipped = len(_WWW) * (lower.padded(len(_WWW)).view("S4")[:, 0] == _WWW)
    usual = Texts(lower.data, lower.start + skipped, lower.size - skipped)
    return usual.replaced(others, Texts.of(list(map(Memo(canonical_publisher).__getitem__, texts[others].tolist()))))
