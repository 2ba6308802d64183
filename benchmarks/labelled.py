"""The networks on which `benchmarks.accuracy` fits and judges `match`, each with the truth about its devices."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from geosim.scoring.arrays import groups, heads, order
from geosim.scoring.guards import Limits
from geosim.scoring.slots import SLOTS_A_DAY
from geosim.scoring.studies.labels import Labelled, paired
from geosim.scoring.studies.memory import MemoryGraph
from geosim.scoring.visits import Visits
from geosim.streams.analysis.studies.data import PASSING_SECRET, from_files
from geosim.streams.analysis.studies.inputs import read_pairs
from geosim.streams.analysis.traffic import APPS_ONLY, BID_STREAM, HOMES, NOBODY, Homes, Network, Traffic
from geosim.streams.files.source import FileOptions, open_sources
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.rules.device_types import device_kind

SECRET = Secret(PASSING_SECRET)
END_MS = 1_790_000_000_000

TAUGHT_HOMES = {
    "default": (HOMES, BID_STREAM),
    "seldom seen": (Homes(sessions_a_day=0.5, people_a_home=2.5), BID_STREAM),
    "busy": (Homes(sessions_a_day=6, visiting=0.15, lease_days=7, gateways=0.2, together=0.05, bots=0.01), BID_STREAM),
    "desks": (Homes(sessions_a_day=5, office_computers=0.5, workers=0.8, relayed=0.03), APPS_ONLY),
    "the paper's shape": (None, APPS_ONLY),
}
UNTAUGHT_HOMES = {
    "large homes, no IPv6": (Homes(people_a_home=3, sessions_a_day=2, tablets=0.4), replace(BID_STREAM, ipv6=0)),
    "small homes, short leases": (Homes(people_a_home=1.4, lease_days=4, sessions_a_day=4), BID_STREAM),
}


def read(path: Path) -> MemoryGraph:
    return from_files(open_sources([path], FileOptions()), WallSettings(), SECRET, {}).graph


def real_devices(folder: Path) -> Labelled:
    return paired(read(folder / "visits.csv.gz"), *read_pairs(folder / "owners.csv", SECRET))


def generated(name: str, devices: int, seed: int) -> tuple[Labelled, Labelled]:
    """Labelled by home, and by owner. Every device is an ego, even one that has a home to itself."""
    homes, mix = (TAUGHT_HOMES | UNTAUGHT_HOMES)[name]
    network = Traffic(
        devices if homes else 5 * devices, homes=homes, mix=mix, days=14, seed=seed, end_ms=END_MS
    ).network()
    graph = _graph(network)
    by_home, by_owner = (
        Labelled.of(graph, network.device[label != NOBODY], label[label != NOBODY])
        for label in (network.home, network.owner)
    )
    return replace(by_home, egos=network.device), replace(by_owner, egos=network.device)


def _graph(network: Network) -> MemoryGraph:
    kinds = np.array([device_kind(devicetype) for devicetype in network.devicetype.tolist()], np.uint64)
    reports = Visits(network.device, kinds, np.zeros(len(kinds), np.int32), np.ones(len(kinds), np.int64))
    return MemoryGraph(network.visits, Limits(), reports)


def with_long_pauses(graph: MemoryGraph, chance: np.random.Generator) -> MemoryGraph:
    """The same visits, as if everyone had begun on one day and then paused for days to months between active days."""
    visits = graph.visits[order(graph.visits.key, graph.visits.slot)]
    day, slot_of_day = np.divmod(visits.slot, SLOTS_A_DAY)
    pauses = np.ceil(np.minimum(chance.lognormal(2, 1.8, len(visits)), 365)) * heads(visits.key, day)
    elapsed, (starts, sizes) = pauses.cumsum(), groups(visits.key)
    new_day = day.min() + elapsed - (elapsed - pauses)[starts].repeat(sizes)
    return MemoryGraph(replace(visits, slot=(new_day * SLOTS_A_DAY + slot_of_day).astype(np.int32)).folded(), Limits())
