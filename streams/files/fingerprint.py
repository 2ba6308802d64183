"""Hashes that tell whether a file, or the start of it, has been seen before."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import mmh3
import msgspec

from geosim.streams.files.content import Content
from geosim.streams.files.listing import File


class Prefix(NamedTuple):
    digest: str
    size: int
    splits_a_line: bool


class Fingerprint(NamedTuple):
    digest: str
    """Of all the bytes, decompressed."""
    size: int
    opening: str
    """A short hash of the first 1, 2, 4, 8, … bytes: as many as there are. The file keeps it as it grows."""
    ends_with_line_break: bool
    prefixes: list[Prefix]
    """Its starts that may be the whole of an earlier file, longest first."""


def fingerprint(content: Content, sizes_of: Callable[[str], Iterable[int]] = lambda _: ()) -> Fingerprint:
    """`sizes_of` gives the sizes of the earlier files that have an opening. It proves, too, that all decompresses."""
    hasher, size, opening, last = mmh3.mmh3_x64_128(), 0, "", b"\n"
    stops, earlier_sizes, prefixes = [1], set[int](), []
    for block in content.unpacked():
        rest = memoryview(block)
        while stops[0] - size < len(rest):
            stop = stops.pop(0)
            taken, rest, size = rest[: stop - size], rest[stop - size :], stop
            hasher.update(taken)
            last = bytes(taken[-1:]) or last
            if size.bit_count() == 1:
                opening = hasher.digest()[:4].hex()
                earlier_sizes = {earlier for earlier in sizes_of(opening) if size <= earlier < 2 * size}
                stops = sorted(earlier_sizes - {size} | {2 * size})
            if size in earlier_sizes:
                prefixes.append(Prefix(hasher.digest().hex(), size, last not in b"\r\n" and rest[0] not in b"\r\n"))
        hasher.update(rest)
        size, last = size + len(rest), block[-1:]
    if size.bit_count() == 1:
        opening = hasher.digest()[:4].hex()
    return Fingerprint(hasher.digest().hex(), size, opening, last in b"\r\n", prefixes[::-1])


def identities(digest: str, file: File) -> list[str]:
    """The same bytes under another `dt=` are other events. They are the same if they were loaded under none."""
    if not (values := file.folder_values):
        return [digest]
    return [mmh3.mmh3_x64_128_digest(msgspec.json.encode([digest, sorted(values.items())])).hex(), digest]
