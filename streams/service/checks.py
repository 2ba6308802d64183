"""Checks on what users pass in, whichever way it comes."""

import re
from collections.abc import Sequence
from typing import get_args

from geosim.scoring.kinds import KindLabel
from geosim.scoring.match import FIRST_SIGNS, SHIPPED
from geosim.scoring.metrics import METRICS
from geosim.scoring.network import Query
from geosim.scoring.slots import TIMINGS
from geosim.streams.model.limits import MOST_IDS
from geosim.streams.runtime.clock import DAY_MS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules.ids import canonical_device

MOST_TOP = 2**31


def checked_query(metric: str, timing: str, top: int) -> Query:
    if metric not in METRICS:
        raise GeosimError(f"The metric must be one of {', '.join(METRICS)}.")
    if timing not in TIMINGS:
        raise GeosimError(f"The timing must be one of {', '.join(TIMINGS)}.")
    if top < 0:
        raise GeosimError("Top must be a number of neighbours, or 0 for all.")
    return Query(metric, timing, min(top, MOST_TOP))


def checked_kinds(kinds: Sequence[str]) -> tuple[KindLabel, ...]:
    """In one order, and none if any kind will do."""
    wanted, known = {kind.strip().lower() for kind in kinds}, get_args(KindLabel)
    if not wanted <= {*known, "any"}:
        raise GeosimError(f"A kind of device must be one of {', '.join(known)} or any.")
    return () if "any" in wanted else tuple(kind for kind in known if kind in wanted)


def checked_ids(ids: Sequence[str]) -> list[str]:
    """The canonical form of each id."""
    canonical = []
    for number, text in enumerate(ids, 1):
        if (device := canonical_device(text)) is None:
            raise GeosimError(f"Id number {number} is no usable device id: it is empty, zeroed or a placeholder.")
        canonical.append(device)
    return canonical


def require_few_ids(count: int) -> None:
    if count > MOST_IDS:
        raise GeosimError(f"That is {count:,} ids, and the limit for one call is {MOST_IDS:,}: split the list.")


def checked_time(what: str, text: str, now_ms: int) -> int:
    """A time to come, given as such or as days or hours from now."""
    from geosim.streams.wall.rules.times import Times

    if ahead := re.fullmatch(r"(\d{1,5})([dh])", text):
        time = now_ms + int(ahead[1]) * (DAY_MS if ahead[2] == "d" else DAY_MS // 24)
    else:
        time = Times("UTC").option(what, text)
    if time <= now_ms:
        raise GeosimError(f"{what} must be in the future.")
    return time


def checked_model(weights: Sequence[float]) -> tuple[float, ...]:
    if len(weights) not in (0, len(SHIPPED), len(FIRST_SIGNS) + 1) or not all(abs(weight) < 1e6 for weight in weights):
        raise GeosimError(f"A model is {len(SHIPPED)} finite weights, as `geosim study fit` writes them.")
    return tuple(weights)
