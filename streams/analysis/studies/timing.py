"""`geosim study timing`: Figures 10 to 12 and Tables 20 and 21 of the paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geosim.scoring.arrays import Floats
from geosim.scoring.network import Query
from geosim.scoring.slots import TIMINGS
from geosim.scoring.studies.interests import DEPTHS, mean_ranks, signed_rank_test, visit_rates
from geosim.scoring.studies.memory import sample
from geosim.scoring.studies.shape import neighbour_counts
from geosim.streams.analysis.reports.charts import axis, bars
from geosim.streams.analysis.studies.data import Data, Report
from geosim.streams.analysis.studies.interests import LABELS, lift_chart, p_text
from geosim.streams.analysis.studies.publishers import Studied
from geosim.streams.model.section import Section
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import run_without_loop

_REACH_SAMPLE = 2_000
Entry = dict[str, Any]


def study(data: Data, publishers: Sequence[Studied], query: Query, chance: np.random.Generator) -> Report:
    """Without publishers, it can say only how many links each timing keeps."""
    if not data.visits.slot.any():
        raise GeosimError("The timing study needs times, and these visits have none.")
    devices = sample(data.graph.keys, _REACH_SAMPLE, chance)
    counts = {timing: run_without_loop(neighbour_counts(data.graph, devices, timing)) for timing in TIMINGS}
    reach = {t: {"linked": float((n > 0).mean()), "neighbours": float(n.mean())} for t, n in counts.items()}
    result: Entry = {"metric": query.metric, "reach": reach, "publishers": [], "overall": None, "exchanges": {}}
    sections = [
        Section(
            "What each timing keeps",
            f"Of {len(devices):,} devices, the share with a neighbour, and the mean number of neighbours."
            + ("" if publishers else " No event names a publisher, so lifts cannot be compared."),
            ["timing", "linked", "neighbours"],
            [[timing, *entry.values()] for timing, entry in reach.items()],
            bars(TIMINGS, {"neighbours": [entry["neighbours"] for entry in reach.values()]}, axis("mean neighbours")),
        )
    ]
    if not publishers:
        return Report(result, sections)

    samples = [publisher.sample for publisher in publishers]
    rates = np.stack(
        [run_without_loop(visit_rates(data.graph, samples, query._replace(timing=timing))) for timing in TIMINGS], 1
    )
    lifts = rates / [publisher.strict_baseline for publisher in publishers]  # (depths, timings, publishers)
    names = [publisher.name for publisher in publishers]
    result["overall"] = _compared(lifts)
    for exchange in sorted({publisher.exchange for publisher in publishers if publisher.exchange}):
        result["exchanges"][exchange] = _compared(lifts[..., [p.exchange == exchange for p in publishers]])
    for name, own in zip(names, lifts.transpose(2, 0, 1).tolist(), strict=True):
        by_depth = {depth: dict(zip(TIMINGS, row, strict=True)) for depth, row in zip(DEPTHS, own, strict=True)}
        result["publishers"].append({"publisher": name, "lift": by_depth})

    compared = [
        ("every one", result["overall"]),
        *(result["exchanges"].items() if len(result["exchanges"]) > 1 else ()),
    ]
    sections.append(
        Section(
            "Which timing finds similar devices?",
            f"Each publisher ranks the timings by lift under {query.metric}; a lower mean rank is better. Each p is "
            "from the two-sided signed-rank test of that timing's lifts against those of `any`. Use a timing only if "
            "it ranks better with a small p, and keeps enough links.",
            ["exchange", "neighbours", *(f"rank {t}" for t in TIMINGS), *(f"p {t}" for t in TIMINGS[1:])],
            [
                [exchange, LABELS[depth], *entry["ranks"].values(), *map(p_text, entry["p"].values())]
                for exchange, by_depth in compared
                for depth, entry in by_depth.items()
            ],
        )
    )
    for depth, own in zip(DEPTHS, lifts.tolist(), strict=True):
        text = "Against the publisher's own exchange where that is known. The line marks a lift of 1."
        chart = lift_chart(names, dict(zip(TIMINGS, own, strict=True)))
        sections.append(Section(f"Lifts of {LABELS[depth]} neighbours", text, chart=chart))
    return Report(result, sections)


def _compared(lifts: Floats) -> Entry:
    return {
        depth: {
            "ranks": dict(zip(TIMINGS, mean_ranks(own).tolist(), strict=True)),
            "p": {timing: signed_rank_test(row - own[0]) for timing, row in zip(TIMINGS[1:], own[1:], strict=True)},
        }
        for depth, own in zip(DEPTHS, lifts, strict=True)
    }
