"""A source in an encoding that the wall cannot read is held back, rather than consumed as malformed."""

from geosim.streams.model.sightings import Sightings, Verdict

UNREADABLE_FROM = 1000
"""A source that starts with so many malformed records is taken to be unreadable."""
READABLE = -1


def leading_malformed(so_far: int, sightings: Sightings) -> int:
    """How many records from a source's start were all malformed, with this batch; or READABLE once one was not."""
    if so_far == READABLE:
        return READABLE
    readable = (sightings.verdict != Verdict.MALFORMED).nonzero()[0]
    leading = sightings.offset[: readable[0]] if len(readable) else sightings.offset
    count = so_far + len(set(leading.tolist()))
    return READABLE if len(readable) and count < UNREADABLE_FROM else count
