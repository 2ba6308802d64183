"""The keys of publishers."""

from collections.abc import Iterable

import numpy as np

from geosim.scoring.arrays import Keys
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.rules.publishers import canonical_publisher, canonical_publishers


def publisher_keys(secret: Secret, names: Iterable[str]) -> Keys:
    """The keys of publishers as users type them."""
    canonical = list(map(canonical_publisher, names))
    if "" in canonical:
        raise GeosimError(f"Publisher number {canonical.index('') + 1} is empty or a placeholder.")
    return secret.publishers.keys(canonical)


def keys_of_column(secret: Secret, names: Texts) -> Keys:
    """The keys of publishers as events give them, with 0 for no publisher."""
    keys = np.zeros(len(names), np.uint64)
    rows = names.given.nonzero()[0]
    names, name_of_row = names[rows].distinct_spans()
    canonical = canonical_publishers(names)
    keys[rows] = (secret.publishers.keys(canonical) * canonical.given)[name_of_row]
    return keys
