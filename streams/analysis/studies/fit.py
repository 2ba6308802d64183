"""`geosim study fit`: refits `match` on half of the labelled people, and judges it on the other half."""

import numpy as np

from geosim.scoring.match import SHIPPED, SIGNS
from geosim.scoring.network import Query
from geosim.scoring.studies.fit import UNTAUGHT_BY_SPLITS, examples, fit, thresholds
from geosim.scoring.studies.memory import sample
from geosim.scoring.studies.same_user import judge
from geosim.streams.analysis.reports.charts import axis, plot
from geosim.streams.analysis.studies.data import Report
from geosim.streams.analysis.studies.inputs import Model
from geosim.streams.analysis.studies.labels import WORDING, Truth
from geosim.streams.analysis.studies.same_user import ranking_section, summaries
from geosim.streams.model.section import Section
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.tasks import run_without_loop

FEWEST_TWINS = 20


def study(truth: Truth, size: int, timing: str, chance: np.random.Generator) -> tuple[Report, tuple[float, ...]]:
    labelled = truth.labelled
    held_out = (chance.random(labelled.person.max() + 1) < 0.5)[labelled.person_of(labelled.egos)]
    taught, judged = (sample(labelled.egos[side], size, chance) for side in (~held_out, held_out))
    pairs = run_without_loop(examples(labelled, taught, timing, chance))
    if min(twins := int(pairs.same.sum()), len(judged)) < FEWEST_TWINS or pairs.same.all():
        raise GeosimError(
            f"A fit needs {FEWEST_TWINS} linked twins in each half of the people, and other neighbours to tell them "
            f"from; the first half has {twins:,} twins and {len(pairs.same) - twins:,} others."
        )
    model = fit([pairs], held=() if truth.how == "pairs" else UNTAUGHT_BY_SPLITS)

    query = Query("match", timing, model=model)
    rivals = {"fitted": query, "shipped": query._replace(model=()), "freq_min_w": Query("freq_min_w", timing)}
    outcomes = {name: run_without_loop(judge(labelled, judged, one)) for name, one in rivals.items()}
    metrics, ranked = summaries(outcomes, chance), int(outcomes["fitted"].ranked.sum())
    by_threshold = run_without_loop(thresholds(labelled, judged, query))
    result = {
        "split": truth.how,
        "timing": timing,
        "fitted_on": len(taught),
        "judged_on": len(judged),
        "model": Model.of(model),
        "metrics": metrics,
        "thresholds": [row._asdict() for row in by_threshold],
    }
    curves = {name: [(row.threshold, getattr(row, name)) for row in by_threshold] for name in ("precision", "recall")}
    sections = [
        Section(
            "Weights",
            f"{WORDING[truth.how]} The weights are fitted on {len(taught):,} egos, and all below is measured on "
            f"{len(judged):,} egos of other people. Keep them with --out FILE, and score with them by --use.",
            ["sign", "fitted", "shipped"],
            list(map(list, zip((*SIGNS, "intercept"), model, SHIPPED, strict=True))),
        ),
        ranking_section("Does the fit rank twins higher?", metrics, ranked),
        Section(
            "What a threshold gives",
            "Of the links at least this strong under the fitted weights, precision is the share that are known twins; "
            "twins that the labels miss make it too low. Recall is the share of all twins, linked or not, that are "
            "kept. Take the lowest threshold whose precision you can accept.",
            ["threshold", "links", "precision", "recall"],
            list(map(list, by_threshold)),
            plot("line", curves, axis("threshold", min=0, max=1), axis("share", min=0, max=1)),
        ),
    ]
    return Report(result, sections), model
