"""`geosim study interests`: Tables 17 to 19 and Figure 9 of the paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geosim.scoring.arrays import Floats
from geosim.scoring.metrics import METRICS
from geosim.scoring.network import Query
from geosim.scoring.studies.interests import DEPTHS, lift_and_leverage, mean_ranks, sign_test, visit_rates
from geosim.streams.analysis.reports.charts import axis, bars, plot
from geosim.streams.analysis.studies.data import Data, Report
from geosim.streams.analysis.studies.publishers import Studied
from geosim.streams.model.section import Section
from geosim.streams.runtime.tasks import run_without_loop

LABELS = dict(zip(DEPTHS, ("all", "top 1", "top 10"), strict=True))
Entry = dict[str, Any]


def study(data: Data, publishers: Sequence[Studied], query: Query) -> Report:
    samples = [publisher.sample for publisher in publishers]
    by_metric = {
        name: run_without_loop(visit_rates(data.graph, samples, query._replace(metric=name))) for name in METRICS
    }
    rates = by_metric[query.metric]
    entries = [_entry(publisher, own) for publisher, own in zip(publishers, rates.T.tolist(), strict=True)]

    differences = {"all_over_baseline": rates[0] - [publisher.baseline for publisher in publishers]}
    if data.exchanges:
        differences["all_over_exchange_baseline"] = rates[0] - [publisher.strict_baseline for publisher in publishers]
    differences |= {"top1_over_all": rates[1] - rates[0], "top10_over_all": rates[2] - rates[0]}
    tests = {name: sign_test(values.round(10)) for name, values in differences.items()}
    # A publisher's baseline is the same under every metric, so rates rank as lifts do.
    top1, top10 = (mean_ranks(np.stack([found[depth] for found in by_metric.values()])).tolist() for depth in (1, 2))
    ranks = sorted(zip(METRICS, top1, top10, strict=True), key=lambda row: row[1] + row[2])
    categories = _categories(publishers, rates)

    result = {
        "metric": query.metric,
        "timing": query.timing,
        "publishers": entries,
        "sign_tests": {name: test._asdict() for name, test in tests.items()},
        "metric_ranks": {name: {"top1": first, "top10": ten} for name, first, ten in ranks},
        "categories": categories,
    }
    sections = [
        _lifts(entries, "", query.metric),
        *([_lifts(entries, "exchange_", query.metric)] if data.exchanges else []),
        Section(
            "Sign tests",
            "For how many publishers the first rate is higher than the second, and lower. A small two-sided p says "
            "that this is no accident.",
            ["comparison", "higher", "lower", "p"],
            [[name.replace("_", " "), test.wins, test.losses, p_text(test.p)] for name, test in tests.items()],
        ),
        Section(
            "Which metric picks similar devices?",
            "Each publisher ranks the metrics by lift, and these are the mean ranks: lower is better. Seed "
            "look-alike campaigns with one near the top.",
            ["metric", "top 1", "top 10"],
            list(map(list, ranks)),
            bars(
                [r[0] for r in ranks], {"top 1": [r[1] for r in ranks], "top 10": [r[2] for r in ranks]}, axis("rank")
            ),
        ),
    ]
    if categories:
        series = {LABELS[depth]: [entry[depth] for entry in categories.values()] for depth in DEPTHS}
        sections.append(
            Section(
                "Lift by category",
                "The median lift of each category's publishers, against their own exchange where that is known. "
                "Few publishers make a poor median.",
                ["category", "publishers", *series],
                [[name, *entry.values()] for name, entry in categories.items()],
                bars(list(categories), series, axis("median lift")),
            )
        )
    return Report(result, sections)


def p_text(p: float) -> str:
    return f"{p:.2g}"


def lift_chart(names: Sequence[str], lifts: dict[str, list[float]]) -> dict[str, Any]:
    """A row of dots for each publisher. A logarithmic scale has no place for a lift of 0."""
    points = {label: [(lift, at) for at, lift in enumerate(values) if lift] for label, values in lifts.items()}
    rows = {"type": "category", "data": list(names), "inverse": True, "axisLabel": {"interval": 0}}
    chart = plot("scatter", points, axis("lift", "log"), rows, symbolSize=9)
    chart["series"][0]["markLine"] = {"data": [{"xAxis": 1}], "symbol": "none", "label": {"show": False}}
    return chart | {"pageHeight": 120 + 18 * len(names)}


def _entry(publisher: Studied, rates: list[float]) -> Entry:
    entry: Entry = {
        "publisher": publisher.name,
        "category": publisher.category or None,
        "exchange": publisher.exchange,
        "visitors": len(publisher.sample.visitors),
        "egos": len(publisher.sample.egos),
        "baseline": publisher.baseline,
        "exchange_baseline": publisher.exchange_baseline,
    }
    for depth, rate in zip(DEPTHS, rates, strict=True):
        entry[depth] = {"rate": rate}
        for kind in "", "exchange_":
            baseline = entry[f"{kind}baseline"]
            figures = lift_and_leverage(rate, baseline) if baseline else (None, None)
            entry[depth] |= dict(zip((f"{kind}lift", f"{kind}leverage"), figures, strict=True))
    return entry


def _lifts(entries: list[Entry], kind: str, metric: str) -> Section:
    def row(entry: Entry) -> list[Any]:
        figures = (entry[depth][name] for depth in DEPTHS for name in ("rate", f"{kind}lift", f"{kind}leverage"))
        return [entry["publisher"], entry["exchange"] if kind else entry["egos"], entry[f"{kind}baseline"], *figures]

    text = (
        "The same rates against the devices of the exchange where the publisher has most visitors, which is the "
        "stricter test when publishers keep to one exchange."
        if kind
        else f"Of the neighbours of a publisher's visitors, the share that visit it too: all of them, the strongest "
        f"and the ten strongest by {metric}. Lift is that share over the baseline, and leverage the difference. Lifts "
        "well above 1 mean that neighbours share interests. Publishers are stored as keys; --publishers names them."
    )
    columns = (name for depth in DEPTHS for name in (LABELS[depth], "lift", "leverage"))
    lifts = {LABELS[depth]: [entry[depth][f"{kind}lift"] for entry in entries] for depth in DEPTHS}
    return Section(
        "Lift against the publisher's exchange" if kind else "Lift against all devices",
        text,
        ["publisher", "exchange" if kind else "egos", "baseline", *columns],
        list(map(row, entries)),
        lift_chart([entry["publisher"] for entry in entries], lifts),
    )


def _categories(publishers: Sequence[Studied], rates: Floats) -> dict[str, Entry]:
    lifts = rates / [publisher.strict_baseline for publisher in publishers]
    found = {}
    for category in sorted({publisher.category for publisher in publishers} - {""}):
        own = lifts[:, [publisher.category == category for publisher in publishers]]
        found[category] = {"publishers": own.shape[1], **dict(zip(DEPTHS, np.median(own, 1).tolist(), strict=True))}
    return dict(sorted(found.items(), key=lambda item: -item[1]["all"]))
