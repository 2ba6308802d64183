"""The guards: a carrier's gateway or a placeholder id must not link everyone to everyone."""

from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Keys, distinct
from geosim.scoring.slots import UNDATED
from geosim.scoring.visits import Visits


class Limits(NamedTuple):
    """All are judged under timing `any`. The methods take folded visits that have every row of each of their keys."""

    location_devices: int = 10_000
    device_locations: int = 2_000
    slot_locations: int = 200

    def crowded(self, visitors: Visits) -> Keys:
        """The locations that link nobody."""
        locations, devices = visitors.fanout()
        return locations[devices > self.location_devices]

    def suspects(self, profiles: Visits) -> Keys:
        """The devices that may be over the limit. This needs no slots, so it is the cheap first step."""
        devices, locations = profiles.fanout()
        return devices[locations > min(self.slot_locations, self.device_locations)]

    def over_limit(self, profiles: Visits) -> Keys:
        """The devices that have no neighbours and are nobody's."""
        devices, locations = profiles.fanout()
        by_slot = profiles.where(profiles.slot != UNDATED).degrees()
        hurried = by_slot.key[by_slot.count > self.slot_locations]
        return distinct(np.concatenate([devices[locations > self.device_locations], hurried]))
