import hashlib
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import Producer

from geosim.streams.model.entries import ErasureBatch
from geosim.streams.store.control import decode_entry
from tests.cluster import answer, event, refusal, until
from tests.naive import SLOT_MS, key
from tests.rigged import RIGGED

IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"


def test_a_backfill_meets_live_input_exactly_and_loads_once(cluster, tmp_path):
    now = time.time_ns() // 10**6
    history = [event(f"device-{n % 40}", f"place-{n % 9}", ts=now - 60_000 * (300 - n)) for n in range(300)]
    (file := tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, history[:200])))
    load = ["ingest", file, "--broker", cluster.broker, "--prefix", cluster.prefix, "--until", history[150]["ts"]]
    [receipt] = answer(*load)
    assert (receipt["read"], receipt["accepted"], receipt["dropped"]) == (200, 150, {"excluded": 50})

    cluster.start("--since", history[150]["ts"])
    cluster.publish("requests", history[100:])
    assert answer(*load)[0]["sources"][0]["repeated"]
    assert cluster.settled()["visits"] == 300
    assert "another --until" in refusal(*load[:-2])
    assert "secret is not the one" in refusal(*load, secret="ab" * 32)


def test_forgotten_and_refusing_devices_stay_out_under_replay(cluster):
    now = time.time_ns() // 10**6
    worker = cluster.start("--partitions", 3, "--window", "all")
    cluster.settled()
    cluster.seed("c", ["seed"])
    cluster.publish(
        "requests", [event(device, "home", ts=now - 3 * SLOT_MS) for device in ("seed", IFA, "shy", "kept")]
    )
    cluster.settled()

    [receipt] = answer("forget", IFA.upper(), "--url", worker.url)
    assert "Kafka within five" in receipt["notes"][1]
    cluster.publish("requests", [event(device, "home", lmt=1, ts=now - SLOT_MS) for device in ("shy", "stranger")])
    hashed = {"device": {"dpidsha1": hashlib.sha1(IFA.upper().encode()).hexdigest(), "ip": "73.1.2.3"}}
    cluster.publish("requests", [event(IFA, "home"), hashed])
    assert cluster.settled()["dropped"] == {"opt_out": 2, "forgotten": 2}
    entries = [decode_entry(value) for _, value in cluster.records("control") if value]
    retracted = [one.devices.tolist() for one in entries if isinstance(one, ErasureBatch) and not one.tails]
    assert retracted == [[int(key("shy"), 16)]]

    worker.stop()
    shutil.rmtree(worker.data)
    worker.start()
    cluster.publish("requests", [event("shy", "elsewhere", ts=now)])
    status = cluster.settled()
    assert (status["read"], status["devices"], status["visits"]) == (9, 3, 3)
    assert [one["device"] for one in cluster.latest("neighbours")[f"c/{key('seed')}"]["neighbours"]] == [key("kept")]


def test_erasures_at_the_same_time_all_leave_a_holdouts_groups(cluster):
    client = cluster.start("--partitions", 2).client
    cluster.settled()
    cluster.publish("requests", [event(f"d{number}", f"home{number // 2}") for number in range(80)])
    cluster.settled()
    client.seed("c", [f"d{number}" for number in range(0, 80, 2)])
    client.hold_out("c", 0.5)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(client.forget, [[f"d{number}"] for number in range(6)]))
    assert [client.export(f"d{number}").in_holdout_of for number in range(7)] == [[]] * 6 + [["c"]]
    client.delete("c")
    assert not any(entry.get("part") for entry in cluster.latest("control").values() if entry)


def test_quiet_compacted_topics_are_written_to_and_lax_ones_are_named(cluster):
    cluster.create("rows", 2, retention_ms="-1")
    worker = cluster.start(program=RIGGED, env={"RIG_ROLL": "1"})
    cluster.settled()
    for topic in "rows", "neighbours", "audience", "control":
        until(lambda topic=topic: (b"geosim", None) in cluster.records(topic), "a tombstone")
    cluster.publish("requests", [event("a", "home")])
    cluster.settled()
    assert "retention.ms=-1, so erased keys stay" in worker.client.forget(["a"]).notes[1]


def test_a_wild_record_timestamp_stores_nothing_and_bars_nothing(cluster):
    cluster.create("requests", message_timestamp_after_max_ms=str(2**63 - 1))
    worker, producer = cluster.start("--partitions", 2), Producer(cluster.settings)
    cluster.publish("requests", [event("a", "home")])
    for wild in event("b", "home"), event("a", "home", lmt=1):
        producer.produce(cluster.topic("requests"), json.dumps(wild), timestamp=time.time_ns() // 1000)
    producer.flush()
    assert cluster.settled()["dropped"] == {"opt_out": 1, "future": 1}
    assert worker.client.export("b").locations == []
    [erasure] = [entry for entry in cluster.latest("control").values() if entry and "slot" in entry]
    assert erasure["slot"] <= time.time() * 1000 // SLOT_MS + 1
