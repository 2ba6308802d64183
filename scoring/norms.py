"""The part of cosine and Jaccard that depends on locations that a pair does not share."""

from dataclasses import dataclass

import numpy as np

from geosim.scoring.arrays import Floats, Ints, among, ranges
from geosim.scoring.links import Links, find_tokens
from geosim.scoring.metrics import Metric
from geosim.scoring.visits import Visits


@dataclass(frozen=True)
class Norms:
    """What cosine and Jaccard need from whole profiles, by device number."""

    own: Floats
    """A profile's sum with itself."""
    crowded_device: Ints
    crowded_token: Ints
    crowded_term: Floats
    """The tokens that some seed has at a crowded location, wherever they occur, in order of device."""

    @staticmethod
    def of(links: Links, metric: Metric, profiles: Visits, weight: Floats) -> "Norms":
        """From the profiles of all the linked devices, and the weight of each of their rows."""
        counts = profiles.count.astype(np.float64)
        terms = metric.contributions(counts, counts, weight)
        device = links.devices.searchsorted(profiles.key)

        apart = links.unlinked
        tokens = Visits(apart.other, apart.key, apart.slot, apart.count).degrees()
        crowded, token = find_tokens(profiles.other, profiles.slot, tokens.key, tokens.slot)
        own = np.bincount(device, terms, len(links.devices)).astype(np.float64)
        return Norms(own, device[crowded], token, terms[crowded])

    def unlinked(self, seed: Ints, neighbour: Ints) -> Floats:
        """Each pair's sum over the crowded tokens that both have."""
        counts = np.bincount(self.crowded_device, minlength=len(self.own))
        sizes = counts[seed]
        rows = ranges((counts.cumsum() - counts)[seed], sizes)
        pair = np.arange(len(seed)).repeat(sizes)
        both = among(neighbour[pair] << 32 | self.crowded_token[rows], self.crowded_device << 32 | self.crowded_token)
        return np.bincount(pair[both], self.crowded_term[rows[both]], len(seed)).astype(np.float64)
