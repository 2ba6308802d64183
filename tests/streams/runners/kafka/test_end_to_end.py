import ipaddress
import json
import re
import time
import uuid

import msgspec
import pytest

import geosim
from geosim.streams.analysis.traffic import Traffic
from tests.cluster import answer, command, event, sightings
from tests.naive import METRICS, PERIODS, SECRET, SLOT_MS, Network, key
from tests.rigged import RIGGED


def raw_forms(devices, addresses):
    """Every id and address as text in either case, and ids as bytes."""
    texts = [*devices, *(device.replace("-", "") for device in devices), *addresses]
    return {text.encode() for text in texts} | {uuid.UUID(device).bytes for device in devices}


def leaked(data, forms):
    shapes = rb"[0-9a-f-]{36}|[0-9a-f]{32}|\d+\.\d+\.\d+\.\d+"
    return forms & set(re.findall(shapes, data.lower())) or [form for form in sorted(forms)[::200] if form in data]


def test_raw_requests_become_updates_and_no_raw_id_goes_further(cluster):
    traffic = Traffic(3000, seed=1, consent=0.3, dirty=0.1)
    first, second = traffic.batches(15_000)
    seeds = traffic.device_ids(150)
    worker = cluster.start("--tcf-vendor", 777)
    cluster.settled()
    cluster.seed("early", [seed.upper() for seed in seeds[:100]] + ["never-seen"])
    cluster.publish("requests", first.requests())
    cluster.settled()
    cluster.publish("requests", second.requests())
    cluster.seed("late", seeds[100:])
    for name in "early", "late":
        worker.client.seed(name, metric="count_w")
    status = cluster.settled()

    truth = Network(sightings(first) + sightings(second))
    assert {name: status[name] for name in truth.totals} == truth.totals
    assert (status["read"], status["accepted"]) == (len(first.ts) + len(second.ts), truth.totals["visits"])
    cluster.check_updates(truth, {"early": [[*seeds[:100], "never-seen"]], "late": [seeds[100:]]})
    truth.check(answer("neighbours", seeds[0], "--metric", "count_w", "--url", worker.url, secret=None)[0], seeds[0])
    links = worker.client.graph("count_w", top=2).to_pylist()
    devices = sorted({device for device, *_ in truth.sightings}, key=key)
    pairs = [(key(device), key(other)) for device in devices for other, *_ in truth.ranked(device)[:2]]
    assert [(link["device"], link["neighbour"]) for link in links] == pairs

    assert worker.stop() == 0
    addresses = {ip for ip in first.ip + second.ip if ip[:1].isdigit() and ipaddress.ip_address(ip)}
    forms = raw_forms({device for device in first.device + second.device if device.strip("0-")}, addresses)
    assert leaked(b"".join(value for _, value in cluster.records("requests")), forms)
    for topic in "rows", "control", "neighbours", "audience", "rejects":
        records = cluster.records(topic)
        assert records
        assert not leaked(b"\n".join((name or b"") + b"\n" + (value or b"") for name, value in records), forms)
    for path in [worker.log, *(path for path in worker.data.rglob("*") if path.is_file())]:
        assert not leaked(path.read_bytes(), forms), path


def test_a_broken_message_is_counted_pointed_to_and_stops_nothing(cluster):
    cluster.create("requests")
    worker = cluster.start()
    broken = [b'{"device": {"ifa": "secret-id', b"\xff\xfe secret-id", None, b'{"device": "secret-id"}']
    cluster.publish("requests", [event("a", "cafe"), *broken, event("b", "cafe")])
    cluster.settled()
    cluster.publish("seeds", [b"secret-id", {"campaign": "c"}, {"campaign": "c", "device_id": "a"}])
    status = cluster.settled()

    assert (status["read"], status["accepted"], status["dropped"]) == (6, 2, {"malformed": 4})
    places = [("requests", offset) for offset in (1, 2, 3, 4)] + [("seeds", 0), ("seeds", 1)]
    assert [json.loads(value) for _, value in cluster.records("rejects")] == [
        {"reason": "malformed", "topic": cluster.topic(topic), "partition": 0, "offset": offset}
        for topic, offset in places
    ]
    assert cluster.latest("neighbours")[f"c/{key('a')}"]["neighbours"][0]["device"] == key("b")
    assert "secret-id" not in worker.log.read_text()


def test_updates_follow_a_neighbours_move_and_a_drifting_weight_and_nothing_else(cluster):
    worker = cluster.start("--partitions", 3)
    cluster.settled()
    events = [event("seed", "home"), event("friend", "home"), *(event(f"other-{n}", f"far-{n}") for n in range(198))]
    campaigns = {"weight": [["seed"], "count_w"], "whole": [["seed"], "jaccard"]}

    def sent_after(*more):
        events.extend(more)
        cluster.publish("requests", more or events)
        cluster.settled()
        if more:
            cluster.check_updates(Network((one["device_id"], one["place"], 1, 1) for one in events), campaigns)
        return [name.decode().split("/")[0] for name, _ in cluster.records("neighbours")]

    sent_after()
    for name, (seeds, metric) in campaigns.items():
        worker.client.seed(name, seeds, metric=metric)
    assert sorted(sent_after(event("one-more", "far-0"))) == ["weight", "whole"]  # Under 1% is no news.
    assert sent_after(event("friend", "gym"))[2:] == ["whole"]
    assert sent_after(*(event(f"new-{n}", "far-1") for n in range(30)))[3:] == ["weight"]
    assert worker.stop() == 0
    worker.start()
    assert len(sent_after(event("seed", "home"))) == 4  # A restart repeats nothing.


def test_every_metric_is_exact_across_workers_and_any_of_them_answers(cluster):
    traffic = Traffic(400, seed=2)
    [batch] = traffic.batches()
    limits = ("--max-location-devices", 8, "--partitions", 5)
    workers = [cluster.start(*limits, env={"GEOSIM_TOKEN": "shared"}) for _ in range(3)]
    cluster.shared_among(3)
    cluster.publish("requests", batch.requests())
    statuses = [cluster.settled(worker) for worker in workers]

    truth, devices = Network(sightings(batch), (8, 2000, 200)), traffic.device_ids(40)
    assert truth.crowded
    assert all({name: status[name] for name in truth.totals} == truth.totals for status in statuses)
    for number, (metric, timing) in enumerate((metric, timing) for metric in METRICS for timing in PERIODS):
        lists = workers[number % 3].client.neighbours_of(devices, metric=metric, timing=timing)
        for device, listed in zip(devices, msgspec.to_builtins(lists), strict=True):
            truth.check(listed, device, metric, timing)
    command(
        "ingest", "-", "--data", cluster.folder / "embedded", *limits[:2], input=b"\n".join(batch.requests()).decode()
    )
    with geosim.open(cluster.folder / "embedded", secret=SECRET) as store:
        assert workers[0].client.neighbours_of(devices, metric="match") == store.neighbours_of(devices, metric="match")
    with pytest.raises(geosim.GeosimError, match="finite weights"):
        workers[0].client.use_model([1.0])
    held = [set(re.findall(r"Holding shards \[(.*)\]", worker.log.read_text())[-1].split(", ")) for worker in workers]
    assert sorted(shard for some in held for shard in some) == list("01234")


def test_visits_expire_by_the_clock_while_input_is_idle(cluster, tmp_path):
    ahead, now = tmp_path / "clock-ahead", time.time_ns() // 10**6
    ahead.write_text("0")
    cluster.start("--window", "1d", program=RIGGED, env={"RIG_CLOCK": str(ahead)})
    cluster.settled()
    cluster.seed("c", ["a"])
    times = {"a": now, "b": now - 10 * SLOT_MS, "too-old": now - 13 * SLOT_MS}
    cluster.publish("requests", [event(device, "cafe", ts=ts) for device, ts in times.items()])
    status = cluster.settled()
    assert (status["devices"], status["dropped"]) == (2, {"late": 1})
    assert len(cluster.latest("neighbours")[f"c/{key('a')}"]["neighbours"]) == 1

    ahead.write_text(str(3 * SLOT_MS))
    assert cluster.settled()["devices"] == 1
    assert cluster.latest("neighbours")[f"c/{key('a')}"]["neighbours"] == []
    ahead.write_text(str(14 * SLOT_MS))
    assert [cluster.settled()[name] for name in ("read", "devices", "visits")] == [0, 0, 0]


def test_a_list_of_all_neighbours_is_cut_to_fit_a_message(cluster):
    worker = cluster.start("--partitions", 2)
    cluster.settled()
    worker.client.seed("c", ["seed"], top=0, metric="cosine_w")
    crowds = [[event(f"d{hall}-{n}", f"hall-{hall}") for n in range(9000)] for hall in range(3)]
    cluster.publish("requests", [*crowds, [event("seed", f"hall-{hall}") for hall in range(3)]])
    cluster.settled()
    update = cluster.latest("neighbours")[f"c/{key('seed')}"]
    assert (len(update["neighbours"]), update["tied"]) == (10_000, 17_000)
