"""Two published ways to group devices into households. Each gives a label for each device, in order of key."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
from scipy import sparse

from geosim.scoring.arrays import Ints, Keys, heads, order, ranks
from geosim.scoring.visits import Visits

MOST_DEVICES = 20
CUTS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0)
MOST_DEVICES_A_DAY = 100


def by_usual_address(visits: Visits) -> Keys:
    """Each device's most frequent address, of those with at most 20 devices."""
    pairs = visits.timed("any")
    _, address = ranks(pairs.other)
    count = np.where(np.bincount(address)[address] <= MOST_DEVICES, pairs.count, 0)
    by_count = order(pairs.key, count.max() - count)
    usual = by_count[heads(pairs.key[by_count])]
    return np.where(count[usual] > 0, pairs.other[usual], pairs.key[usual])


def by_louvain(visits: Visits) -> Iterator[Ints]:
    """Links of 1/N for each address and day with N devices (Malloy and others, KDD 2017), at each of six cuts."""
    days = visits.timed("day")
    devices, device = ranks(days.key)
    _, token = ranks((ranks(days.other)[1] << 32 | days.slot).astype(np.uint64))
    crowd = np.bincount(token)[token]
    kept = crowd <= MOST_DEVICES_A_DAY
    seen = sparse.csr_array((crowd[kept] ** -0.5, (device[kept], token[kept])), (len(devices), token.max() + 1))
    links = sparse.triu(seen @ seen.T, 1).tocoo()
    for cut in CUTS:
        graph, strong = nx.Graph(), links.data >= cut - 1e-9
        graph.add_weighted_edges_from(
            zip(*(column[strong].tolist() for column in (*links.coords, links.data)), strict=True)
        )
        labels = np.arange(len(devices))
        # At the usual resolution of 1, modularity cannot tell apart communities as small as homes.
        for members in nx.community.louvain_communities(graph, resolution=len(devices) / MOST_DEVICES, seed=0):
            labels[list(members)] = min(members)
        yield labels
