import json
from collections import defaultdict

import pytest

from geosim.scoring.match import SHIPPED, SIGNS
from geosim.scoring.network import Query, neighbours
from geosim.streams.analysis.studies.data import from_store
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runners.embedded.store import Store
from geosim.streams.runtime.tasks import run_without_loop
from tests.naive import SECRET, key


def test_a_fitted_model_is_written_used_and_put_away(run, store, batch, tmp_path):
    at = defaultdict(set)
    for device, ip in zip(batch.device, batch.ip, strict=True):
        at[ip].add(device)
    device = min(max(at.values(), key=len))

    def listed():
        return run("neighbours", device, "--metric", "match", "--data", store, "--json")

    shipped = listed()
    found = run("study", "fit", "--data", store, "--out", tmp_path / "model.json", "--use", "--json")
    assert json.loads((tmp_path / "model.json").read_text()) == found["model"]
    assert (fitted := listed()) != shipped
    recalls = [cut["recall"] for cut in found["thresholds"]]
    assert recalls == sorted(recalls, reverse=True)
    assert next(cut for cut in found["thresholds"] if cut["threshold"] == 0.5)["precision"] > 0.5
    in_use = run("study", "same-user", "--data", store, "--json")

    run("study", "use", "--shipped", "--data", store)
    assert listed() == shipped
    assert run("study", "same-user", "--data", store, "--model", tmp_path / "model.json", "--json") == in_use
    run("study", "use", tmp_path / "model.json", "--data", store)
    assert listed() == fitted


def test_a_split_leaves_the_weights_that_only_real_twins_can_teach(run, store):
    weights = run("study", "fit", "--data", store, "--json")["model"]["weights"]
    shipped = dict(zip(SIGNS, SHIPPED, strict=False))
    assert {sign for sign in SIGNS if weights[sign] == shipped[sign]} == {"together", "company", "never_met", "sizes"}


def test_a_model_file_of_the_first_release_can_be_used(run, store, tmp_path):
    weights = {"exclusive": 0.8, "haunts": 0.4, "shares": 1.2, "missed": 1.1, "rivals": 0.1, "gap": 3.7, "hours": 0.8}
    (file := tmp_path / "model.json").write_text(json.dumps({"weights": weights, "intercept": 1.2}))
    shipped = run("study", "same-user", "--data", store, "--json")["metrics"]["match"]["auc"]
    run("study", "use", file, "--data", store)
    metrics = run("study", "same-user", "--data", store, "--json")["metrics"]
    assert shipped != metrics["match"]["auc"] > 0.65


@pytest.mark.parametrize("timing", ["any", "2h", "12h", "day", "slot"])
def test_streamed_updates_end_at_what_a_study_scores(timing, batch, write, tmp_path):
    engine, seeds, last = Engine(tmp_path / "store", secret=SECRET, partitions=3), sorted(set(batch.device))[:200], {}
    rows = [",".join(map(str, row)) for row in zip(batch.device, batch.ip, batch.ts, strict=True)]
    with Store(engine) as store:
        store.seed("twins", seeds, metric="match", timing=timing, top=5, min_strength=0)
        for part in range(3):
            store.ingest(write("device_id,ip,ts", *rows[part::3]))
            last |= {
                change.value.seed: change.value.neighbours
                for change in run_without_loop(engine.publish())["neighbours"]
            }
        graph = from_store(engine, {}).graph
    keys = graph.keys[[f"{one:016x}" in last for one in graph.keys.tolist()]]
    ranking, _ = run_without_loop(neighbours(graph, keys, Query("match", timing, 5)))
    streamed = [entry for seed in sorted(map(key, seeds)) for entry in last[seed]]
    assert len(streamed) > (10 if timing == "slot" else 100)
    assert [int(entry.device, 16) for entry in streamed] == ranking.device.tolist()
    assert [entry.strength for entry in streamed] == pytest.approx(ranking.strength.tolist(), rel=0.01)
