"""How well `match` links devices, beside the paper's fifteen metrics. It prints the tables of docs/match.md.

    python -m benchmarks.accuracy FOLDER [--refit] [--only TABLE]...

FOLDER holds the outside data, laid out as docs/match.md says. The shipped weights are what --refit prints.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.labelled import SECRET, TAUGHT_HOMES, UNTAUGHT_HOMES, generated, read, real_devices, with_long_pauses
from geosim.scoring.arrays import among
from geosim.scoring.guards import Limits
from geosim.scoring.match import EVEN_CHANCE, SIGNS
from geosim.scoring.metrics import METRICS, ratio
from geosim.scoring.network import Query, neighbours
from geosim.scoring.reach import lists
from geosim.scoring.studies.fit import Examples, examples, fit
from geosim.scoring.studies.labels import Labelled, split
from geosim.scoring.studies.memory import MemoryGraph, sample
from geosim.scoring.studies.same_user import Ties, intervals, judge, twin_entries
from geosim.scoring.visits import Visits
from geosim.streams.analysis.reports.output import say, table
from geosim.streams.analysis.studies.inputs import read_pairs
from geosim.streams.model.plan import PRESETS, Plan
from geosim.streams.runtime.tasks import run_without_loop

TABLES = ("real", "homes", "check-ins", "bits", "friends")
CHECK_INS = {"New York": "gowalla_nyc/checkins.csv.gz", "heavy users": "gowalla_1000users/checkins.csv.gz"}
UNDATED_COUNTS, FRIENDS, REAL_DEVICES = "gowalla_counts/visits.csv.gz", "gowalla_nyc/friends.csv.gz", "crossdevice"
SPLITS = ("temporal", "interleaved", "uneven")
BITS = (64, 20, 16, 14, 12)
TAUGHT_SEED, JUDGED_SEED = 1, 2
FOLDS = 4
PROXIED = 3_000
# As how many twins each kind of data counts in the fit, whatever its size.
TWINS_OF_HOMES = {"default": 3_000, "seldom seen": 1_500, "busy": 3_000, "desks": 300, "the paper's shape": 900}
TWINS_OF_OWNERS, TWINS_OF_A_SPLIT, TWINS_OF_REAL_DEVICES = 900, 600, 2_000

Case = tuple[str, str, Labelled, np.ndarray]
Model = tuple[float, ...]


class Lessons(NamedTuple):
    """What the fit learns from, but for the real devices."""

    homes: list[Examples]
    """These share an intercept, so that a strength means the same in sparse traffic as in dense."""
    others: list[Examples]


def chance() -> np.random.Generator:
    return np.random.default_rng(0)


def is_taught(devices: np.ndarray) -> np.ndarray:
    return devices % 2 == 0


def pairs_of(labelled: Labelled, egos: int, twins: int) -> Examples:
    found = run_without_loop(examples(labelled, sample(labelled.egos, egos, chance()), "any", chance()))
    return found._replace(weight=found.weight * twins / found.same.sum())


def lessons(check_ins: dict[str, MemoryGraph], devices: int, egos: int) -> Lessons:
    networks = {name: generated(name, devices, TAUGHT_SEED) for name in TAUGHT_HOMES}
    homes = [pairs_of(by_home, egos, TWINS_OF_HOMES[name]) for name, (by_home, _) in networks.items()]
    others = [pairs_of(networks["default"][1], egos, TWINS_OF_OWNERS)]
    for graph in check_ins.values():
        half = MemoryGraph(graph.visits.where(is_taught(graph.visits.key)), graph.limits)
        others += [pairs_of(split(half, how, chance()), egos, TWINS_OF_A_SPLIT) for how in SPLITS]
    for halves in others[1:]:
        halves.signs[SIGNS.index("together")] = 0  # Halves never are, which must not count against real twins.
    return Lessons(homes, others)


def fitted(taught: Lessons, real: Labelled) -> Model:
    """The weights come from all the data, and then the intercept from generated homes of the default settings."""
    sets = [Examples.join([*taught.homes, pairs_of(real, 0, TWINS_OF_REAL_DEVICES)]), *taught.others]
    return fit(taught.homes[:1], start=fit(sets, start=[0.0] * (len(SIGNS) + 1)), held=SIGNS)


def first_links(labelled: Labelled, egos: np.ndarray, query: Query) -> np.ndarray:
    """The strength of each ego's first neighbour, and under it whether that is its twin."""
    ranking, _ = run_without_loop(neighbours(labelled.graph, egos, query._replace(top=1)))
    return np.stack([ranking.strength, twin_entries(labelled, egos, ranking)])


def link_quality(links: np.ndarray, twins: int) -> list[float]:
    """Top-1, F1 at the best threshold, and F1 at an even chance."""
    strength, right = links

    def f1(least: float) -> float:
        return float(2 * right[strength >= least].sum() / ((strength >= least).sum() + twins))

    return [float(right.sum() / twins), max(map(f1, strength)), f1(EVEN_CHANCE)]


def on_real_devices(real: Labelled, taught: Lessons, model: Model) -> Iterator[list[object]]:
    graph, twins = real.graph, len(real.device)
    for metric in "count_w", "cosine_w":
        yield [metric, *link_quality(first_links(real, graph.keys, Query(metric)), twins)[:2], None]
    once = replace(real, graph=MemoryGraph(replace(graph.visits, count=np.ones_like(graph.visits.count)), Limits()))
    links = first_links(once, graph.keys, Query("cosine", "slot"))
    yield ["cosine over (location, slot), each once", *link_quality(links, twins)[:2], None]
    yield ["match", *link_quality(first_links(real, graph.keys, Query("match", model=model)), twins)]
    unknown = replace(real, graph=MemoryGraph(graph.visits, Limits()))
    yield ["match, without kinds", *link_quality(first_links(unknown, graph.keys, Query("match", model=model)), twins)]

    person = real.person_of(graph.keys)
    fold, parts = np.where(person >= 0, person, np.arange(graph.devices)) % FOLDS, []
    for judged in range(FOLDS):
        rest = graph.keys[fold != judged]
        without = MemoryGraph(graph.visits.where(among(graph.visits.key, rest)), Limits(), graph.kind_reports)
        weights = fitted(taught, replace(real, graph=without, egos=rest))
        parts.append(first_links(real, graph.keys[fold == judged], Query("match", model=weights)))
    yield ["match, cross-validated", *link_quality(np.concatenate(parts, axis=1), twins)]
    linked = run_without_loop(judge(real, real.device, Query("bool"))).connected.sum()
    yield ["every twin that shares a location", float(linked / twins), float(2 * linked / (linked + twins)), None]


def on_homes(devices: int, egos: int, model: Model) -> Iterator[list[object]]:
    """Precision / recall of each seed's list, by true homes."""
    plans = Plan(), Plan(**PRESETS["household"]), Plan(metric="count_w", min_strength=0)
    for name in TAUGHT_HOMES | UNTAUGHT_HOMES:
        homes, _ = generated(name, devices, JUDGED_SEED)
        seeds, row = sample(homes.egos, egos, chance()), [name]
        housemates = homes.twins(seeds[among(seeds, homes.device)]).sum()
        for plan in plans:
            ranking, _ = run_without_loop(lists(homes.graph, seeds, plan.reach(model)))
            right = twin_entries(homes, seeds, ranking)
            row.append(pair(np.array([right.mean(), right.sum() / housemates])))
        yield [*row]


def behind_a_proxy(model: Model) -> Iterator[list[object]]:
    for slots in 1, 10, 120:
        device = np.arange(1, PROXIED + 1, dtype=np.uint64).repeat(slots)
        slot = np.tile(np.arange(1, slots + 1, dtype=np.int32), PROXIED)
        graph = MemoryGraph(Visits(device, np.ones_like(device), slot, np.ones(len(device), np.int64)), Limits())
        ranking, _ = run_without_loop(neighbours(graph, device[:1], Query("match", top=0, model=model)))
        yield [slots, float(ranking.strength.max()), int((ranking.strength >= EVEN_CHANCE).sum())]


def cases(name: str, graph: MemoryGraph, egos: int, splits: tuple[str, ...]) -> Iterator[Case]:
    """The whole network is split, but only people that the fit has not seen are egos."""
    for how in splits:
        labelled = split(graph, how, chance())
        fair = ~is_taught(graph.keys[labelled.person_of(labelled.egos)])
        yield name, how, labelled, sample(labelled.egos[fair], egos, chance())


def scores(labelled: Labelled, egos: np.ndarray, query: Query) -> np.ndarray:
    """Each ranked ego's AUC and top-1."""
    outcome = run_without_loop(judge(labelled, egos, query))
    return outcome.measures[:2, outcome.ranked]


def pair(values: np.ndarray) -> str:
    return f"{values[0]:.3f} / {values[1]:.3f}"


def comparison(case: Case, model: Model) -> list[object]:
    name, how, labelled, egos = case
    found = {metric: scores(labelled, egos, Query(metric, model=model)) for metric in METRICS}
    ours, paper = found.pop("match"), found["freq_min_w"].mean(axis=1)
    best = np.stack([max((values[row] for values in found.values()), key=np.mean) for row in (0, 1)])
    errors = ratio(np.full(2, 1 - ours[0].mean()), 1 - np.array([paper[0], best[0].mean()]))
    leads = [f"{low:+.3f} to {high:+.3f}" for low, high in intervals(ours - best, chance())]
    figures = map(pair, (paper, best.mean(axis=1), ours.mean(axis=1)))
    return [name, how, ours.shape[1], *figures, *(f"{error:.2f}" for error in errors), *leads]


def hashed(case: Case, model: Model) -> Iterator[list[object]]:
    """The wall keeps a location key's first --location-bits."""
    name, _, labelled, egos = case
    visits = labelled.graph.visits
    for bits in BITS:
        coarse_visits = replace(visits, other=visits.other >> (64 - bits)).folded()
        graph = MemoryGraph(coarse_visits, Limits(), labelled.graph.kind_reports)
        coarse = Labelled(graph, labelled.device, labelled.person, egos)
        outcomes = [
            run_without_loop(judge(coarse, egos, Query(metric, model=model))) for metric in ("freq_min_w", "match")
        ]
        first = [float((one.measures[1] * one.connected).mean()) for one in outcomes]
        yield [name, bits, len(graph.by_location.fanout()[0]), int(np.median(outcomes[0].neighbours)), *first]


async def friendships(graph: MemoryGraph, path: Path, egos: int, model: Model) -> list[list[object]]:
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
    parser.add_argument("folder", type=Path)
    parser.add_argument("--refit", action="store_true", help="fit the weights afresh, and judge those")
    parser.add_argument("--only", action="append", choices=TABLES)
    parser.add_argument("--egos", type=int, default=2_000)
    parser.add_argument("--devices", type=int, default=10_000, help="of generated traffic")
    given = parser.parse_args(arguments)
    wanted, folder = given.only or TABLES, given.folder

    check_ins = {name: read(folder / path) for name, path in CHECK_INS.items()}
    check_ins["New York, long pauses"] = with_long_pauses(check_ins["New York"], chance())
    real = real_devices(folder / REAL_DEVICES)
    real = replace(real, egos=real.graph.keys)
    taught = lessons(check_ins, given.devices, given.egos // 2) if given.refit or "real" in wanted else Lessons([], [])
    model = fitted(taught, real) if given.refit else ()
    if given.refit:
        say(f"Weights: {model}")

    if "real" in wanted:
        rows = list(on_real_devices(real, taught, model))
        show("Real devices: each one's first neighbour", rows, "metric,top-1,best F1,F1 at 0.5")
    if "homes" in wanted:
        rows = list(on_homes(given.devices, given.egos, model))
        show("Generated homes: precision / recall", rows, "settings,default,household,count_w")
        show(
            f"A seed among {PROXIED:,} devices at a proxy", list(behind_a_proxy(model)), "slots,strongest link,members"
        )
    every = [case for name, graph in check_ins.items() for case in cases(name, graph, given.egos, SPLITS)]
    if "check-ins" in wanted:
        undated = cases("undated counts", read(folder / UNDATED_COUNTS), given.egos, ("random",))
        header = "data,twins,egos,freq_min_w,best of 15,match,error vs freq_min_w,vs best,AUC lead,top-1 lead"
        show("Check-ins: AUC / top-1", [comparison(case, model) for case in (*every, *undated)], header)
    if "bits" in wanted:
        homes, _ = generated("default", given.devices, JUDGED_SEED)
        plain = every[0], ("generated", "homes", homes, sample(homes.device, given.egos, chance()))
        rows = [row for case in plain for row in hashed(case, model)]
        show("Share of all egos whose twin comes first", rows, "data,bits,locations,median neighbours,freq_min_w,match")
    if "friends" in wanted:
        rows = run_without_loop(friendships(check_ins["New York"], folder / FRIENDS, given.egos, model))
        show("Share that are friends", rows, "metric,anybody,all neighbours,top 10,top 1")


if __name__ == "__main__":
    main()
