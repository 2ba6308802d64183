"""The app or site that an event came from, in canonical form."""

import re

from geosim.streams.wall.rules import ids

_AROUND_A_DOMAIN = re.compile(r"^(https?://)?(www\.)?|/+$")


def canonical_publisher(given: object) -> str:
    """The form that is hashed, or "" for a value that names no publisher."""
    text = ids.opaque(str(given)) if type(given) in (str, int) else None
    return _AROUND_A_DOMAIN.sub("", text.casefold()) if text else ""
