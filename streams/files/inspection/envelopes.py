"""Finds the key that a file's events stand under."""

from collections.abc import Sequence

from geosim.streams.files.inspection.sample import all_shown
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading.naming import plans
from geosim.streams.wall.reading.naming.names import Naming, parsed, split

_DEEPEST_ENVELOPE = 3


def with_envelope(file: str, names: Sequence[str], naming: Naming) -> Naming:
    """Finds the one key that the events stand under, unless the user named it or they stand under none."""
    if naming.envelope is not None:
        if all(parsed(name, naming.envelope).beside_envelope for name in names):
            raise GeosimError(f"Nothing in {file} stands under the key {naming.envelope!r} that --envelope names.")
        return naming
    parts = [split(name) for name in names]
    keys = dict.fromkeys(
        ".".join(one[:size]) for size in range(1, _DEEPEST_ENVELOPE + 1) for one in parts if one[size:]
    )
    if not keys or (bare := plans.evidence(names, naming)) == plans.SURE:
        return naming
    scores = {key: plans.evidence(names, naming._replace(envelope=key)) for key in keys}
    best = [key for key, score in scores.items() if score == max(scores.values()) > bare]
    outermost = [key for key in best if not any(key.startswith(f"{other}.") for other in best)]
    if len(outermost) > 1:
        raise GeosimError(f"{file} has events under the keys {all_shown(outermost)}; choose one with --envelope KEY.")
    return naming._replace(envelope=outermost[0]) if outermost else naming
