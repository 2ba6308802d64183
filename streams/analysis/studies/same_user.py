"""`geosim study same-user`: Tables 9 to 15 of the paper."""

from itertools import combinations
from typing import Any

import numpy as np

from geosim.scoring.arrays import Keys, among
from geosim.scoring.metrics import METRICS
from geosim.scoring.network import Query
from geosim.scoring.studies.memory import sample
from geosim.scoring.studies.same_user import MEASURES, Outcome, intervals, judge
from geosim.streams.analysis.reports.charts import axis, bars
from geosim.streams.analysis.studies.data import Report
from geosim.streams.analysis.studies.labels import WORDING, Truth
from geosim.streams.model.section import Section
from geosim.streams.runtime.tasks import run_without_loop

_EXCHANGES_PAIRED = 12
Entry = dict[str, Any]


def study(truth: Truth, size: int, query: Query, chance: np.random.Generator) -> Report:
    egos = sample(truth.labelled.egos, size, chance)
    outcomes = {name: run_without_loop(judge(truth.labelled, egos, query._replace(metric=name))) for name in METRICS}
    metrics = summaries(outcomes, chance)
    links = outcomes["bool"]
    degrees = links.neighbours[links.connected]
    cases = {"one": _mean(degrees == 1), "two": _mean(degrees == 2), "more": _mean(degrees > 2)}
    by_exchange = _exchange_pairs(truth, egos, links)
    result = {
        "split": truth.how,
        "timing": query.timing,
        "warning": truth.warning(query.timing),
        "egos": len(egos),
        "connected": _mean(links.connected),
        "connected_interval": intervals(links.connected[None].astype(np.float64), chance)[0].tolist(),
        "cases": cases,
        "ranked": int(links.ranked.sum()),
        "metrics": metrics,
        "exchange_pairs": by_exchange,
    }
    sections = [
        Section(
            "Is a device linked to its twin?",
            f"{WORDING[truth.how]} An ego is a sampled device, and its twin another of the same person. Only twins "
            "that share a location can be found; if few do, try a longer window or coarser locations. The last three "
            "rows are shares of the connected egos.",
            [f"of {len(egos):,} egos", "share", "95% interval"],
            [
                ["connected to a twin", result["connected"], _span(result["connected_interval"])],
                ["the twin is the only neighbour", cases["one"], ""],
                ["two neighbours", cases["two"], ""],
                ["more than two neighbours", cases["more"], ""],
            ],
        ),
        ranking_section("How high does each metric rank the twin?", metrics, int(links.ranked.sum())),
    ]
    if truth.exchanges:
        rows = [[" / ".join(e["exchanges"]), e["pairs"], e["connected"]] for e in by_exchange]
        text = "How often a sampled id shares a location with itself on another exchange."
        sections.insert(1, Section("By pair of exchanges", text, ["exchanges", "pairs", "connected"], rows))
    if warning := truth.warning(query.timing):
        sections.insert(0, Section("Warning", warning))
    return Report(result, sections)


def summaries(outcomes: dict[str, Outcome], chance: np.random.Generator) -> dict[str, Entry]:
    """The mean of each measure, with its interval. The outcomes are of the same egos, which are resampled once."""
    links = next(iter(outcomes.values()))
    values = np.stack([outcome.measures[:, links.ranked] for outcome in outcomes.values()])
    bounds: list[Any] = [[None] * len(MEASURES)] * len(outcomes)
    if links.ranked.any():
        bounds = intervals(np.concatenate(list(values)), chance).reshape(len(outcomes), -1, 2).tolist()
    of_two = links.connected & (links.neighbours == 2)
    return {
        name: {
            **dict(zip(MEASURES, map(_mean, rows), strict=True)),
            "first_of_two": _mean(outcome.measures[MEASURES.index("top1"), of_two]),
            "intervals": dict(zip(MEASURES, spans, strict=True)),
        }
        for (name, outcome), rows, spans in zip(outcomes.items(), values, bounds, strict=True)
    }


def ranking_section(title: str, metrics: dict[str, Entry], ranked: int) -> Section:
    names = sorted(metrics, key=lambda name: -(metrics[name]["auc"] or 0))
    rows = [
        [name, *(cell for m in MEASURES for cell in (e[m], _span(e["intervals"][m]))), e["first_of_two"]]
        for name, e in ((name, metrics[name]) for name in names)
    ]
    header = ["metric", "AUC", "95%", "top-1", "95%", "rank percentile", "95%", "first of two"]
    if not ranked:
        return Section(
            title, "No connected ego has more than two neighbours, so there is little to rank.", header, rows
        )
    text = (
        f"On the {ranked:,} connected egos with more than two neighbours, {names[0]} does best by AUC: the chance that "
        "the twin outranks another neighbour, ties at half. Top-1 is how often the twin comes first, a lower rank "
        "percentile is better, and the last column is for egos with two neighbours. Choose a metric with --metric "
        "when you seed a campaign."
    )
    series = {"AUC": [metrics[name]["auc"] for name in names], "top-1": [metrics[name]["top1"] for name in names]}
    return Section(title, text, header, rows, bars(names, series, axis("higher is better", min=0, max=1)))


def _exchange_pairs(truth: Truth, egos: Keys, links: Outcome) -> list[Entry]:
    labelled, entries = truth.labelled, []
    largest = sorted(truth.exchanges, key=lambda name: -len(truth.exchanges[name]))[:_EXCHANGES_PAIRED]
    for names in combinations(sorted(largest), 2):
        pairs = connected = 0
        for here, there in (map(truth.exchanges.__getitem__, way) for way in (names, names[::-1])):
            pairs += int(np.isin(labelled.person_of(egos[among(egos, here)]), labelled.person_of(there)).sum())
            connected += int((among(links.ego, here) & among(links.twin, there)).sum())
        if pairs:
            entries.append({"exchanges": names, "pairs": pairs, "connected": connected / pairs})
    return entries


def _mean(values: Any) -> float | None:
    return float(values.mean()) if len(values) else None


def _span(bounds: Any) -> str | None:
    return f"{bounds[0]:.3f}-{bounds[1]:.3f}" if bounds else None
