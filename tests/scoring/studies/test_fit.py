import numpy as np
import pytest

from geosim.scoring import match
from geosim.scoring.metrics import METRICS
from geosim.scoring.network import Query
from geosim.scoring.studies.fit import Examples, examples, fit, thresholds
from geosim.scoring.studies.labels import paired, split
from geosim.scoring.studies.same_user import judge
from geosim.streams.runtime.tasks import run_without_loop
from tests.networks import graph_of, keys, town


def test_known_weights_are_found_again_and_a_harmful_sign_gets_none():
    chance = np.random.default_rng(0)
    signs, truth = chance.normal(size=(11, 200_000)), (1.0, 0.5, 0, 0, 0.8, 0, 0.3, 0, 0.2, 0, 0.4, -5.0)
    same = chance.random(200_000) < match.probability(signs, (*truth[:2], -0.2, *truth[3:]))
    pairs = Examples(np.arange(2_000, dtype=np.uint64).repeat(100), signs, same, np.ones(len(same)))
    model = fit([pairs])
    assert model == pytest.approx(truth, abs=0.1)
    assert model[2] == 0
    assert fit([pairs], held=["together"])[7] == match.SHIPPED[7]


def test_examples_keep_every_twin_and_stand_for_all_pairs():
    chance = np.random.default_rng(0)
    labelled = split(graph_of(town(300)), "temporal", chance)
    pairs = run_without_loop(examples(labelled, labelled.egos, "any", chance))
    every = run_without_loop(judge(labelled, labelled.egos, Query()))
    assert pairs.same.sum() == every.twins.sum()
    assert len(pairs.same) < 0.6 * every.neighbours.sum()
    assert pairs.weight.sum() == pytest.approx(every.neighbours.sum(), rel=0.02)


@pytest.mark.parametrize("how", ["temporal", "interleaved", "uneven"])
def test_the_shipped_weights_beat_the_fifteen_in_a_town_they_never_saw(how):
    labelled = split(graph_of(town(400)), how, np.random.default_rng(0))
    outcomes = {metric: run_without_loop(judge(labelled, labelled.egos, Query(metric))) for metric in METRICS}
    auc = {metric: outcome.measures[0, outcome.ranked].mean() for metric, outcome in outcomes.items()}
    assert max(auc, key=auc.get) == "match"
    assert how != "temporal" or 1 - auc["match"] <= (1 - auc["freq_min_w"]) / 2


def test_weights_of_the_first_release_still_beat_the_fifteen():
    labelled = split(graph_of(town(200)), "temporal", np.random.default_rng(0))
    first = 0.809, 0.37, 1.245, 1.109, 0.089, 3.706, 0.795, 1.156
    outcomes = {name: run_without_loop(judge(labelled, labelled.egos, Query(name, model=first))) for name in METRICS}
    assert max(outcomes, key=lambda name: outcomes[name].measures[0, outcomes[name].ranked].mean()) == "match"


def test_recall_counts_twins_that_are_not_linked():
    # With no weights every link is 0.5. Twins 1 and 2 share a place with stranger 3; twins 4 and 5 never meet.
    graph = graph_of([(1, 1, 0, 1), (2, 1, 0, 1), (3, 1, 0, 1), (4, 2, 0, 1), (5, 3, 0, 1)])
    labelled = paired(graph, keys(1, 4), keys(2, 5))
    cuts = {
        c.threshold: c[1:]
        for c in run_without_loop(thresholds(labelled, labelled.egos, Query("match", model=(0.0,) * 12)))
    }
    assert (cuts[0.5], cuts[0.6]) == ((4, 0.5, 0.5), (0, None, 0))
