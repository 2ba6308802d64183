"""A load's receipt in one screen, however many files it had."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from geosim.streams.model.answers import Receipt, SourceReceipt

FILES_SHOWN = 3
NOTES_SHOWN = 5


def totals(receipt: Receipt) -> list[tuple[str, int]]:
    """Of what this load read. If it read nothing, of what its files gave when they were loaded."""
    sources = [source for source in receipt.sources if not source.repeated] or receipt.sources
    dropped = Counter[str]()
    for source in sources:
        dropped.update(source.dropped)
    read, accepted = sum(source.read for source in sources), sum(source.accepted for source in sources)
    return [("read", read), ("accepted", accepted), *((f"dropped: {why}", count) for why, count in dropped.items())]


def lines(receipt: Receipt) -> Iterator[str]:
    if len(receipt.sources) > FILES_SHOWN:
        yield from _in_brief(receipt.sources)
        return
    for source in receipt.sources:
        yield ""
        if source.repeated:
            yield f"{source.name} was loaded before, so nothing was added."
        elif source.resumed_at:
            yield f"{source.name} has grown, and was read from line {source.resumed_at}:"
        else:
            yield f"{source.name}:"
        for reason, numbers in source.lines.items():
            yield f"  {reason}: first at {'lines' if len(numbers) > 1 else 'line'} {', '.join(map(str, numbers))}"
        yield from (f"  {note}" for note in source.notes)


def failures(receipt: Receipt) -> str:
    """The first few files that were not loaded, each with the reason."""
    failed, count = receipt.failed, len(receipt.failed) + len(receipt.sources)
    heading = f"{len(failed):,} of {count:,} files {'was' if len(failed) == 1 else 'were'} not loaded."
    more = [f"--json names the other {len(failed) - FILES_SHOWN:,}."] if failed[FILES_SHOWN:] else []
    return "\n".join([heading, *(one.error for one in failed[:FILES_SHOWN]), *more])


def _in_brief(sources: Sequence[SourceReceipt]) -> Iterator[str]:
    repeated, grown = sum(one.repeated for one in sources), sum(bool(one.resumed_at) for one in sources)
    kinds = {"new": len(sources) - repeated - grown, "grown": grown, "loaded before": repeated}
    yield ""
    yield f"{len(sources):,} files: {', '.join(f'{count:,} {kind}' for kind, count in kinds.items() if count)}."
    firsts: dict[str, str] = {}
    alike: dict[str, list[tuple[str, str]]] = {}
    for source in sources:
        for reason, numbers in source.lines.items():
            firsts.setdefault(reason, f"  {reason}: first at line {numbers[0]} of {source.name}")
        for note in source.notes:
            alike.setdefault(re.sub(r"\d[\d,]*", "", note), []).append((source.name, note))
    yield from firsts.values()
    for (name, note), *others in list(alike.values())[:NOTES_SHOWN]:
        yield f"  {name}{f' and {len(others):,} more' if others else ''}: {note}"
    if len(alike) > NOTES_SHOWN:
        yield "  --json gives the other notes."
