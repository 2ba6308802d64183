"""The keys of publishers."""

from collections.abc import Iterable

from geosim.scoring.arrays import Keys
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.rules.publishers import canonical_publisher

_REMEMBERED = 100_000


def publisher_keys(secret: Secret, names: Iterable[str]) -> Keys:
    """The keys of publishers as users type them."""
    canonical = list(map(canonical_publisher, names))
    if "" in canonical:
        raise GeosimError(f"Publisher number {canonical.index('') + 1} is empty or a placeholder.")
    return secret.publishers.keys(canonical)


class PublisherKeys(dict[str, int]):
    """Publishers are few and come again and again, so their keys are remembered. No publisher is 0."""

    def __init__(self, secret: Secret) -> None:
        self._hasher = secret.publishers
        self[""] = 0

    def __missing__(self, given: str) -> int:
        if not (name := canonical_publisher(given)):
            return 0
        if len(self) > _REMEMBERED:
            self.clear()
        key = self[given] = int(self._hasher.keys([name])[0])
        return key
