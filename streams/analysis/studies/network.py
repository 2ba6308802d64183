"""`geosim study network`: Figures 2, 3 and 6 to 8 of the paper."""

from typing import Any

import numpy as np

from geosim.scoring.arrays import Ints
from geosim.scoring.slots import SLOT_MS
from geosim.scoring.studies import shape
from geosim.scoring.studies.memory import rows_of, transposed
from geosim.streams.analysis.reports.charts import axis, plot
from geosim.streams.analysis.studies.data import Data, Report
from geosim.streams.model.section import Section
from geosim.streams.runtime.tasks import run_without_loop

_SLOT_HOURS = SLOT_MS // 3_600_000
_HOURS = (0, 2, 6, 12, 24, 48, 96, 168, 240, 720, 2160, 8760)
_STATISTICS = ("count", "mean", "median", "p90", "p99", "max", "share_of_one")


def study(data: Data, wanted: int, chance: np.random.Generator) -> Report:
    graph = data.graph
    cohorts = run_without_loop(shape.cohorts(graph, wanted, chance))
    degrees = {
        "devices_per_location": graph.by_location.fanout()[1],
        "locations_per_device": data.visits.fanout()[1],
        "visits_per_device": shape.visit_totals(data.visits),
        "devices_per_publisher": transposed(data.publishers).fanout()[1],
        "publishers_per_device": data.publishers.fanout()[1],
    }
    totals = {
        "devices": graph.devices,
        "locations": len(degrees["devices_per_location"]),
        "edges": int(degrees["locations_per_device"].sum()),
        "visits": int(data.visits.count.sum()),
        "publishers": len(degrees["devices_per_publisher"]),
        "crowded_locations": len(graph.crowded),
        "over_limit_devices": len(graph.over_limit),
    }
    spreads = {name: _spread(values) for name, values in (degrees | {"neighbours_per_ego": cohorts.neighbours}).items()}
    members = rows_of(data.visits, cohorts.members)
    spans = {"all": _cumulative(shape.life_spans(data.visits)), "cohorts": _cumulative(shape.life_spans(members))}
    settling = shape.settling(cohorts.neighbours)
    result = {
        **totals,
        **spreads,
        "life_spans": {name: [{"hours": h, "share": share} for h, share in curve] for name, curve in spans.items()},
        "cohorts": len(cohorts.egos),
        "settling": [point._asdict() for point in settling],
    }

    known = {name.replace("_", " "): spread for name, spread in spreads.items() if spread}
    sections = [
        Section("Size", "", [], [[name.replace("_", " "), count] for name, count in totals.items()]),
        Section(
            "Distributions",
            "The paper's data has 2 devices a location and 1.66 locations a device; 95% of its devices have one "
            "publisher, and an ego has 71 neighbours on average and 1 at the median. A very large maximum is a gateway "
            "or a placeholder id: see --max-location-devices and --max-device-locations.",
            ["", *(name.replace("_", " ") for name in _STATISTICS)],
            [[name, *(spread[statistic] for statistic in _STATISTICS)] for name, spread in known.items()],
        ),
        *(_histogram(name, spread["histogram"]) for name, spread in known.items()),
    ]
    if spans["all"]:
        sections.append(_life_spans(spans["all"], spans["cohorts"]))
    if settling:
        sections.append(_settling(settling, wanted))
    return Report(result, sections)


def _spread(values: Ints) -> dict[str, Any] | None:
    if not len(values):
        return None
    p90, p99 = np.quantile(values, [0.9, 0.99], method="inverted_cdf").tolist()
    figures = len(values), float(values.mean()), float(np.median(values)), p90, p99, int(values.max())
    histogram = np.stack(np.unique(values, return_counts=True), axis=1).tolist()
    return dict(zip(_STATISTICS, (*figures, float((values == 1).mean())), strict=True)) | {"histogram": histogram}


def _cumulative(spans: Ints) -> list[tuple[int, float]]:
    if not len(spans):
        return []
    hours = spans * _SLOT_HOURS
    longest = int(hours.max())
    return [(most, float((hours <= most).mean())) for most in (*(h for h in _HOURS if h < longest), longest)]


def _histogram(name: str, points: list[list[int]]) -> Section:
    counted, _, of = name.partition(" per ")
    chart = plot("scatter", {name: points}, axis(counted, "log", min=1), axis(f"{of}s", "log", min=1, nameGap=50))
    return Section(
        name.capitalize(), f"How many {of}s have so many {counted}. Both scales are logarithmic.", chart=chart
    )


def _life_spans(everyone: list[tuple[int, float]], members: list[tuple[int, float]]) -> Section:
    sampled = dict(members)
    rows = [[hours, share, sampled.get(hours, 1.0 if members else None)] for hours, share in everyone]
    curves = {"all devices": [(str(r[0]), r[1]) for r in rows], "in the cohorts": [(str(r[0]), r[2]) for r in rows]}
    return Section(
        "Life spans",
        "The share of devices whose first and last two-hour slots are at most so far apart. Many at 0 hours means "
        "that ids do not last, and such a device has too few visits to be ranked well.",
        ["hours", *curves],
        rows,
        plot("line", curves, axis("hours", "category"), axis("share of devices", min=0, max=1)),
    )


def _settling(points: list[shape.Settling], wanted: int) -> Section:
    drawn = points[-1].cohorts
    curves = {name: [(p.cohorts, getattr(p, name)) for p in points] for name in ("mean", "median", "deviation")}
    return Section(
        "How the cohorts' statistics settle",
        "A cohort is a random ego with all its neighbours, and no ego is in an earlier cohort. These describe the "
        "number of neighbours as cohorts are added. "
        + ("If they still move, raise --cohorts." if drawn == wanted else f"This network has room for {drawn:,}."),
        ["cohorts", "mean", "median", "deviation", "most"],
        list(map(list, points[::-5][::-1])),
        plot("line", curves, axis("cohorts"), axis("neighbours", nameGap=45), showSymbol=False),
    )
