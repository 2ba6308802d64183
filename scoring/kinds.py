"""The kinds of device."""

from enum import IntEnum
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Keys, find, heads
from geosim.scoring.visits import Visits

DeviceKinds = NDArray[np.uint8]
"""A `DeviceKind` for each of some devices."""


class DeviceKind(IntEnum):
    """Frames and stores hold these numbers, so they never change."""

    UNKNOWN = 0
    """None of the device's events gave a kind."""
    PHONE = 1
    TABLET = 2
    COMPUTER = 3
    TV = 4
    OTHER = 5


KindLabel = Literal["phone", "tablet", "computer", "tv", "other"]
KIND_LABELS: tuple[KindLabel | None, ...] = (None, *get_args(KindLabel))
"""What users see, by `DeviceKind`."""
KIND_NUMBERS = {label: number for number, label in enumerate(KIND_LABELS)}


def usual_kinds(reports: Visits, devices: Keys) -> DeviceKinds:
    """The kind that each device reported most often; in a tie, the lower `DeviceKind`.

    `reports` has one row for each device and kind, whose count says how often.
    """
    reports = reports[np.lexsort((reports.other, -reports.count, reports.key))]
    usual = reports.where(heads(reports.key))
    kinds = np.zeros(len(devices), np.uint8)
    found, at = find(devices, usual.key)
    kinds[found] = usual.other[at]
    return kinds
