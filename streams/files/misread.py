"""A file in which no event has a device and a location has been misread. It is refused before any of it is stored."""

import re
from collections.abc import Callable, Collection, Iterator

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints
from geosim.streams.files.format import Format
from geosim.streams.files.inspection.sample import all_shown, column_list
from geosim.streams.model.sightings import Verdict
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.rules.verdicts import Judged

_MAY_BE_IMPOSSIBLE = ("ts", "count", "connectiontype", "lat", "lon")
_UNUSABLE = [Verdict.MALFORMED, Verdict.NO_DEVICE, Verdict.NO_LOCATION]


def unless_misread(name: str, format: Format, read: Callable[[], Iterator[Judged]], piped: bool) -> Iterator[Judged]:
    """What `read` gives. A file is searched for a usable event first, and read again if that lay past the first batch.

    A pipe cannot be read again. It is a new source each time, so what it has given bars no later load.
    """
    counts = np.zeros(len(Verdict), np.int64)
    batches = read()
    for number, judged in enumerate(batches):
        counts += np.bincount(judged.verdict, minlength=len(Verdict))
        if counts.sum() > counts[_UNUSABLE].sum():
            if piped or not number:
                yield judged
            yield from batches if piped or not number else read()
            return
        if piped:
            yield judged
    if counts.any():
        raise GeosimError(_explanation(name, format, counts))


def _explanation(name: str, format: Format, counts: Ints) -> str:
    tally = ", ".join(f"{counts[verdict]:,} {verdict.label}" for verdict in _UNUSABLE if counts[verdict])
    cause = _cause(max(_UNUSABLE, key=counts.__getitem__), format)
    return f"{name} has no usable event ({tally}), so it was not loaded. {cause}{column_list(format.header)}"


def _cause(verdict: Verdict, format: Format) -> str:
    if verdict == Verdict.MALFORMED:
        return _malformed_cause(format)
    wanted = fields.IDS if verdict == Verdict.NO_DEVICE else fields.LOCATIONS
    columns = _columns(format, wanted)
    if verdict == Verdict.NO_DEVICE:
        found = f"No id is in {columns}" if columns else "No device was found"
        return f"{found}: name its column with --column device_id=NAME, or the key around events with --envelope KEY."
    found = f"No location is in {columns}" if columns else "No location was found"
    if format.has_requests:
        return f"{found}: a bid request's is its address, or its coordinates with --location cell."
    return f"{found}: name its column with --column ip=NAME or, if it holds opaque ids, --column place=NAME."


def _malformed_cause(format: Format) -> str:
    try:
        msgspec.json.decode(format.first_request() or b"{}", type=Request)
    except msgspec.ValidationError as error:
        # Only the path is taken from the message, and its keys are the schema's own.
        path = re.search(r"at `\$\.([\w.]+)", str(error))
        return f"In the first, {path[1]} has the wrong type." if path else "The first is not a JSON object."
    except (ValueError, RecursionError):
        return "The first is not valid JSON."
    if columns := _columns(format, _MAY_BE_IMPOSSIBLE):
        return f"Look for impossible values in {columns}; --column FIELD= leaves a field unread."
    return "Its rows do not fit its header, or hold an object or a list where a value should be."


def _columns(format: Format, wanted: Collection[str]) -> str:
    return all_shown([name for key, name in format.names.items() if fields.field_of(key) in wanted])
