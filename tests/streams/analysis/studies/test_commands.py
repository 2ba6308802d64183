import json
import re

import click
import pytest
from click.testing import CliRunner

from geosim.scoring.metrics import METRICS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import geosim

DAY = 86_400
START = 1_700_000_000


@pytest.mark.parametrize("name", ["traffic", "network", "same-user", "interests", "timing", "fit"])
def test_each_study_prints_tables_and_writes_a_page_with_charts_and_no_ids(name, run, requests, batch, tmp_path):
    printed = run("study", name, requests, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    sections = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert any(section["chart"] for section in sections)
    assert all(section["title"] in printed for section in sections if section["rows"])
    assert set(re.findall(r"[\w.-]{7,}", printed + json.dumps(sections))).isdisjoint({*batch.device, *batch.ip})


@pytest.mark.parametrize("name", ["network", "same-user", "fit"])
def test_a_store_and_its_files_give_the_same_answer(name, run, requests, store):
    assert run("study", name, "--data", store, "--json") == run("study", name, requests, requests, "--json")


def test_a_store_has_the_publishers_but_not_the_exchanges(run, requests, store):
    held, read = (run("study", "interests", *source, "--json") for source in (["--data", store], [requests]))
    assert held["metric_ranks"] == read["metric_ranks"]
    assert [entry["top1"]["lift"] for entry in held["publishers"]] == [e["top1"]["lift"] for e in read["publishers"]]
    assert {entry["exchange_baseline"] for entry in held["publishers"]} == {None}
    assert read["sign_tests"]["top1_over_all"]["p"] < 0.01
    with pytest.raises(GeosimError, match="a store has merged them"):
        run("study", "same-user", "--data", store, "--split", "ifa")
    with pytest.raises(click.UsageError, match="--location-bits is for files"):
        run("study", "same-user", "--data", store, "--location-bits", 16)


def test_network_totals_are_the_status_and_a_studys_limits_are_not_kept(run, store):
    found = run("study", "network", "--data", store, "--max-location-devices", 5, "--json")
    status = run("status", "--data", store, "--json")
    assert all(found[name] == status[name] for name in ("devices", "locations", "edges", "visits"))
    assert found["crowded_locations"] > status["crowded_locations"] == 0
    assert found["locations_per_device"]["mean"] == status["edges"] / status["devices"]


def test_same_user_by_hand(run, write):
    # a is alone at home; b has one stranger there, c three, and d moves house.
    places = {"a": "11", "b": "22", "c": "33", "d": "45"}
    rows = [f"{who},p{place},{START + DAY * day}" for who, two in places.items() for day, place in enumerate(two)]
    rows += [f"s{number},p{place},{START}" for number, place in enumerate("2333")]
    found = run("study", "same-user", write("device_id,place,ts", *rows), "--json")
    assert (found["egos"], found["connected"], found["ranked"]) == (4, 0.75, 1)
    assert found["cases"] == {"one": 1 / 3, "two": 1 / 3, "more": 1 / 3}
    assert list(found["metrics"]) == list(METRICS)
    assert [found["metrics"]["count"][name] for name in ("auc", "top1", "rank_percentile")] == [0.5, 0.25, 0.625]


@pytest.mark.parametrize(
    ("split", "timing", "warned"),
    [("temporal", "slot", True), ("interleaved", "day", True), ("temporal", "2h", False), ("random", "slot", False)],
)
def test_same_user_warns_when_its_split_cannot_show_the_timing(write, split, timing, warned):
    events = write("device_id,place,ts,count", *(f"a,home,{START + DAY * day},9" for day in range(4)))
    done = CliRunner().invoke(
        geosim, ["study", "same-user", str(events), "--split", split, "--timing", timing, "--json"]
    )
    found = json.loads(done.stdout)
    assert (bool(found["warning"]), "Warning: " in done.stderr, found["connected"]) == (warned, warned, 1 - warned)


def test_an_id_on_two_exchanges_is_a_known_pair(run, write):
    rows = ["a,home,x", "a,home,y", "b,here,x", "b,there,y", "c,flat,x", "c,flat,z", "d,flat,z"]
    found = run("study", "same-user", write("device_id,place,exchange", *rows), "--split", "ifa", "--json")
    assert (found["egos"], found["connected"]) == (6, 4 / 6)
    assert [(*entry["exchanges"], entry["connected"]) for entry in found["exchange_pairs"]] == [
        ("x", "y", 0.5),
        ("x", "z", 1),
    ]


def test_login_pairs_label_real_twins(run, write, requests, batch):
    owners = dict(zip(batch.device, batch.owner, strict=True))
    logins = write("login;device", *(f"person{owner};{device.upper()}" for device, owner in owners.items()))
    found = run("study", "same-user", requests, "--pairs", logins, "--json")
    assert found["egos"] == sum(list(owners.values()).count(owner) > 1 for owner in owners.values())
    assert found["metrics"]["match"]["auc"] > found["metrics"]["freq_min_w"]["auc"]


def test_interests_by_hand_with_both_baselines_and_categories(run, write):
    rows = [
        "a,home,chess,x",
        "b,home,chess,x",
        "c,home,news,x",
        "d,flat,news,x",
        *(f"e{n},p{n},mail,y" for n in range(4)),
    ]
    events = write("device_id,place,publisher,exchange", *rows)
    names = write("publisher,name,category", "Chess,Chess & Co,games", "absent,,games", name="publishers.csv")
    found = run("study", "interests", events, "--publishers", names, "--json")
    [chess] = found["publishers"]
    assert (chess["publisher"], chess["baseline"], chess["exchange_baseline"]) == ("Chess & Co", 0.25, 0.5)
    assert chess["all"] == {"rate": 0.5, "lift": 2, "leverage": 0.25, "exchange_lift": 1, "exchange_leverage": 0}
    assert found["categories"] == {"games": {"publishers": 1, "all": 1, "top1": 1, "top10": 1}}


def test_timing_finds_the_day_when_people_of_one_taste_meet_on_it(run, write):
    rows = [f"d{t}-{n},hall,{START + DAY * t},app{t}" for t in range(8) for n in range(t + 2)]
    found = run("study", "timing", write("device_id,place,ts,publisher", *rows), "--json")
    assert found["overall"]["all"]["ranks"] == {"any": 4, "2h": 4, "12h": 4, "day": 1.5, "slot": 1.5}
    assert found["overall"]["all"]["p"] == {"2h": 1, "12h": 1, "day": 2 / 2**8, "slot": 2 / 2**8}
    assert found["reach"]["day"]["neighbours"] < found["reach"]["any"]["neighbours"] == len(rows) - 1


def test_a_refusal_takes_its_device_out_of_a_study(run, write):
    events = write("device_id,place,ts,lmt", f"a,p,{START},0", f"b,p,{START},0", f"b,p,{START + DAY},1")
    assert run("study", "network", events, "--json")["devices"] == 1


@pytest.mark.parametrize("name", ["traffic", "network", "same-user"])
def test_one_undated_device_is_enough(name, run, write, tmp_path):
    assert run("study", name, write("device_id,place,count", "a,p,50"), "--report", tmp_path / "report.html")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["same-user", "--split", "temporal"], "needs times"),
        (["same-user", "--split", "ifa"], "name their exchange"),
        (["same-user", "--pairs", "FILE"], "has both its devices"),
        (["same-user", "--model", "FILE"], "is not a model"),
        (["interests"], "No event names a publisher"),
        (["timing"], "needs times"),
        (["fit"], "A fit needs 20 linked twins"),
        (["fit", "--use"], "--use needs --data or --url"),
        (["network", "--data", "FILE"], "either files or --data"),
        (["network", "--allow-exchange", "other"], "accepted no event"),
    ],
)
def test_a_mistake_gets_one_sentence(words, complaint, run, write):
    events = write("device_id,place,count", "a,p,50", "b,q,50")
    with pytest.raises((GeosimError, click.UsageError), match=complaint):
        run("study", *(events if word == "FILE" else word for word in words), events)
