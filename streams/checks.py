"""Checks on what users pass in, whichever way it comes."""

from collections.abc import Sequence

from scoring.metrics import METRICS
from scoring.network import Query
from scoring.slots import TIMINGS
from streams.errors import GeosimError
from streams.wall.ids import canonical_device

MOST_TOP = 2**31


def checked_query(metric: str, timing: str, top: int) -> Query:
    if metric not in METRICS:
        raise GeosimError(f"The metric must be one of {', '.join(METRICS)}.")
    if timing not in TIMINGS:
        raise GeosimError(f"The timing must be one of {', '.join(TIMINGS)}.")
    if top < 0:
        raise GeosimError("Top must be a number of neighbours, or 0 for all.")
    return Query(metric, timing, min(top, MOST_TOP))


def checked_campaign(name: str) -> str:
    if not (0 < len(name) <= 100 and name.isprintable() and "/" not in name):
        raise GeosimError("A campaign's name must be 1 to 100 printable characters, without a slash.")
    return name


def checked_ids(ids: Sequence[str]) -> list[str]:
    """The canonical form of each id."""
    canonical = []
    for number, text in enumerate(ids, 1):
        if (device := canonical_device(text)) is None:
            raise GeosimError(f"Id number {number} is no usable device id: it is empty, zeroed or a placeholder.")
        canonical.append(device)
    return canonical
