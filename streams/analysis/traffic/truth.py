"""What is true of generated traffic, as arrays: for tests and benchmarks that need labels and no JSON."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Keys
from geosim.scoring.slots import SLOT_MS
from geosim.scoring.visits import Visits
from geosim.streams.analysis.traffic.chance import Chance, Flags, Ints


class Truth(NamedTuple):
    """A row for each request. No request reveals `owner` or `home`, which are `NOBODY` where there is none."""

    ts: Ints
    device: Ints
    """A number for the id: a browser gets another when its cookies are cleared."""
    location: Ints
    """A number for the address that the wall keeps."""
    publisher: Ints
    owner: Ints
    home: Ints
    devicetype: Ints
    clean: Flags


class Network(NamedTuple):
    """What a store would hold of the clean requests, under keys that `keys_of` gives, and each device's labels."""

    visits: Visits
    publishers: Visits
    device: Keys
    """Sorted and distinct. The columns after it are parallel to it."""
    number: Ints
    owner: Ints
    home: Ints
    devicetype: Ints

    @staticmethod
    def of(truths: Iterable[Truth]) -> "Network":
        visits, publishers, labels = [], [], []
        for whole in truths:
            truth = Truth._make(column[whole.clean] for column in whole)
            device, slot, ones = keys_of(truth.device), (truth.ts // SLOT_MS).astype(np.int32), np.ones_like(truth.ts)
            visits.append(Visits(device, keys_of(truth.location), slot, ones).folded())
            publishers.append(Visits(device, keys_of(truth.publisher), slot, ones).folded())
            labels.append(_one_for_each_device(np.stack([truth.device, truth.owner, truth.home, truth.devicetype])))
        number, owner, home, devicetype = _one_for_each_device(np.concatenate(labels, axis=1))
        return Network(Visits.merge(visits), Visits.merge(publishers), keys_of(number), number, owner, home, devicetype)


def keys_of(numbers: Ints) -> Keys:
    """Keys as evenly spread as the wall's, and far quicker to make."""
    return Chance(0).bits("key", numbers)


def _one_for_each_device(labels: Ints) -> Ints:
    """The first row has the devices' numbers. The columns that are left are in order of key."""
    return labels[:, np.unique(keys_of(labels[0]), return_index=True)[1]]
