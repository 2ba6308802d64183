"""How well `match` finds a device's twin, beside the paper's fifteen metrics. It prints docs/match.md's tables.

    python -m benchmarks.accuracy FILE... [--unseen FILE]... [--friends FILE PAIRS] [--refit]

The shipped weights are what --refit prints for the two dated Gowalla samples. It learns from a network of half of each
FILE's people and from generated traffic; all figures are for egos of the other half, and for other generated traffic.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from geosim.scoring.arrays import among
from geosim.scoring.guards import Limits
from geosim.scoring.match import SIGNS
from geosim.scoring.metrics import METRICS
from geosim.scoring.network import Query
from geosim.scoring.slots import SLOT_MS
from geosim.scoring.studies.fit import Examples, examples, fit, thresholds
from geosim.scoring.studies.labels import Labelled, split
from geosim.scoring.studies.memory import MemoryGraph, sample
from geosim.scoring.studies.same_user import Ties, intervals, judge
from geosim.scoring.visits import Visits
from geosim.streams.analysis.reports.output import say, table
from geosim.streams.analysis.studies.data import PASSING_SECRET, from_files
from geosim.streams.analysis.studies.inputs import read_pairs
from geosim.streams.analysis.traffic import Traffic
from geosim.streams.files.source import FileOptions, open_sources
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.wall.keys.hashing import Secret

SECRET = Secret(PASSING_SECRET)
SPLITS = ("temporal", "interleaved", "uneven")
BITS = (64, 24, 20, 16, 14, 12)
TAUGHT_TRAFFIC, JUDGED_TRAFFIC = 1, 2
END_MS = 1_790_000_000_000
OWNED_EGOS = 8
"""Few generated devices have a twin and more than two neighbours, so this many times more are sampled."""
Case = tuple[str, str, Labelled, np.ndarray]


def read(path: Path) -> MemoryGraph:
    return from_files(open_sources([path], FileOptions()), WallSettings(), SECRET, {}).graph


def generated(devices: int, seed: int) -> Labelled:
    batches = list(Traffic(devices, seed=seed, end_ms=END_MS).batches())
    device = np.concatenate([SECRET.devices.keys(batch.device) for batch in batches])
    location = np.concatenate([SECRET.locations.keys(batch.ip) for batch in batches])
    time, owner = (np.concatenate([getattr(batch, name) for batch in batches]) for name in ("ts", "owner"))
    visits = Visits(device, location, (time // SLOT_MS).astype(np.int32), np.ones_like(time)).folded()
    keys, first = np.unique(device, return_index=True)
    return Labelled.of(MemoryGraph(visits, Limits()), keys, owner[first])


def chance() -> np.random.Generator:
    return np.random.default_rng(0)


def is_taught(devices: np.ndarray) -> np.ndarray:
    return devices % 2 == 0


def taught(graph: MemoryGraph, egos: int) -> list[Examples]:
    half = MemoryGraph(graph.visits.where(is_taught(graph.visits.key)), graph.limits)
    return [lesson(split(half, how, chance()), egos) for how in SPLITS]


def lesson(labelled: Labelled, egos: int) -> Examples:
    return run_without_loop(examples(labelled, sample(labelled.egos, egos, chance()), "any", chance()))


def cases(name: str, graph: MemoryGraph, egos: int, *, unseen: bool) -> Iterator[Case]:
    """The whole network is split, but only people that no fit has seen are egos."""
    for how in SPLITS if graph.visits.slot.any() else ("random",):
        labelled = split(graph, how, chance())
        fair = unseen | ~is_taught(graph.keys[labelled.person_of(labelled.egos)])
        yield name, how, labelled, sample(labelled.egos[fair], egos, chance())


def scores(labelled: Labelled, egos: np.ndarray, query: Query) -> np.ndarray:
    """Each ranked ego's AUC and top-1."""
    outcome = run_without_loop(judge(labelled, egos, query))
    return outcome.measures[:2, outcome.ranked]


def pair(values: np.ndarray) -> str:
    return f"{values[0]:.3f} / {values[1]:.3f}"


def comparison(case: Case, model: tuple[float, ...]) -> list[object]:
    name, how, labelled, egos = case
    found = {metric: scores(labelled, egos, Query(metric, model=model)) for metric in METRICS}
    ours, paper = found.pop("match"), found["freq_min_w"].mean(axis=1)
    best = np.stack([max((values[row] for values in found.values()), key=np.mean) for row in (0, 1)])
    errors = [(1 - ours[0].mean()) / (1 - auc) for auc in (paper[0], best[0].mean())]
    leads = [f"{low:+.3f} to {high:+.3f}" for low, high in intervals(ours - best, chance())]
    figures = map(pair, (paper, best.mean(axis=1), ours.mean(axis=1)))
    return [name, how, ours.shape[1], *figures, *(f"{error:.2f}" for error in errors), *leads]


def hashed(case: Case, model: tuple[float, ...]) -> Iterator[list[object]]:
    """The wall keeps a location key's first --location-bits."""
    name, _, labelled, egos = case
    visits = labelled.graph.visits
    for bits in BITS:
        graph = MemoryGraph(Visits(visits.key, visits.other >> (64 - bits), *visits.columns[2:]).folded(), Limits())
        coarse = Labelled(graph, labelled.device, labelled.person, egos)
        outcomes = [
            run_without_loop(judge(coarse, egos, Query(metric, model=model))) for metric in ("freq_min_w", "match")
        ]
        first = [float((one.measures[1] * one.connected).mean()) for one in outcomes]
        yield [name, bits, len(graph.by_location.fanout()[0]), int(np.median(outcomes[0].neighbours)), *first]


async def friendships(graph: MemoryGraph, path: Path, egos: int, model: tuple[float, ...]) -> list[list[object]]:
    """The share of friends among the neighbours of people who have one, and among all other people."""
    a, b = read_pairs(path, SECRET)
    known = among(a, graph.keys) & among(b, graph.keys)
    a, b = graph.keys.searchsorted(a[known]), graph.keys.searchsorted(b[known])
    friends = np.unique(np.concatenate([a * graph.devices + b, b * graph.devices + a]))
    people = np.unique(friends // graph.devices)
    seeds = sample(graph.keys[people], egos, chance())
    rows = []
    for metric in "count_w", "freq_min_w", "cosine_w", "match":
        met, hits = np.zeros((2, 3))
        async for some, ranking in graph.lists(seeds, Query(metric, model=model)):
            ties = Ties.of(ranking)
            pairs = graph.keys.searchsorted(seeds[some])[ties.seed] * graph.devices
            counted = np.stack([np.ones(len(pairs)), ties.within(10), ties.within(1)])
            met += counted.sum(axis=1)
            hits += counted @ among(pairs + graph.keys.searchsorted(ranking.device), friends)
        rows.append([metric, len(friends) / len(people) / (graph.devices - 1), *(hits / met).tolist()])
    return rows


def show(title: str, rows: list[list[object]], header: str) -> None:
    say()
    say(title)
    table(rows, header.split(","))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="check-ins, of which half the people may have been fitted")
    parser.add_argument("--unseen", action="append", default=[], type=Path, help="visits that no fit is to learn from")
    parser.add_argument("--friends", nargs=2, type=Path, metavar=("FILE", "PAIRS"))
    parser.add_argument("--refit", action="store_true", help="fit the weights afresh, and judge those")
    parser.add_argument("--egos", type=int, default=3_000)
    parser.add_argument("--devices", type=int, default=60_000, help="of generated traffic")
    given = parser.parse_args(arguments)
    graphs = {path: read(path) for path in (*given.files, *given.unseen)}

    model: tuple[float, ...] = ()
    if given.refit:
        owned = generated(given.devices, TAUGHT_TRAFFIC)
        lessons = [one for path in given.files for one in taught(graphs[path], given.egos)]
        lessons += [lesson(owned, OWNED_EGOS * given.egos), lesson(split(owned.graph, "uneven", chance()), given.egos)]
        model = fit(lessons, [0.0] * (len(SIGNS) + 1))
        say(f"Weights: {model}")

    owned = generated(given.devices, JUDGED_TRAFFIC)
    every: list[Case] = []
    for path, graph in graphs.items():
        every += cases(f"{path.parent.name}/{path.name}", graph, given.egos, unseen=path in given.unseen)
    every.append(("generated", "owners", owned, sample(owned.egos, OWNED_EGOS * given.egos, chance())))
    every += cases("generated", owned.graph, given.egos, unseen=True)
    header = "data,twins,egos,freq_min_w,best of 15,match,error vs freq_min_w,vs best,AUC lead,top-1 lead"
    show("AUC / top-1", [comparison(case, model) for case in every], header)

    plain = [case for case in every if case[1] == ("owners" if case[0] == "generated" else "temporal")]
    rows = [
        [name, *cut]
        for name, _, labelled, egos in plain
        for cut in run_without_loop(thresholds(labelled, egos, Query("match", model=model)))
        if cut.threshold in (0.1, 0.3, 0.5, 0.8) and cut.links
    ]
    show("Thresholds", rows, "data,threshold,links,precision,recall")
    rows = [row for case in plain for row in hashed(case, model)]
    show("Share of all egos whose twin comes first", rows, "data,bits,locations,median neighbours,freq_min_w,match")
    if given.friends:
        rows = run_without_loop(friendships(read(given.friends[0]), given.friends[1], given.egos, model))
        show("Share that are friends", rows, "metric,anybody,all neighbours,top 10,top 1")


if __name__ == "__main__":
    main()
