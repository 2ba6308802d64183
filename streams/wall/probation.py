"""A source in an encoding that the wall cannot read is held back, rather than consumed as malformed."""

from geosim.streams.model.sightings import Sightings, Verdict

LIMIT = 1000
PASSED = -1


def after(malformed: int, sightings: Sightings) -> int:
    """How many records from a source's start were all malformed, or `PASSED`. `LIMIT` of them fail it."""
    if malformed == PASSED:
        return PASSED
    readable = (sightings.verdict != Verdict.MALFORMED).nonzero()[0]
    leading = sightings.offset[: readable[0]] if len(readable) else sightings.offset
    malformed += len(set(leading.tolist()))
    return PASSED if len(readable) and malformed < LIMIT else malformed
