"""A broker comes back with older copies of its partitions, as after a failed disk, and reuses the lost offsets."""

import json
import shutil

from confluent_kafka import Producer

import geosim
from tests.broker import Broker
from tests.cluster import Cluster, command, event, until
from tests.naive import key


def strangers(first, end):
    return [event(f"device-{number}", f"home-{number}") for number in range(first, end)]


def add_member(cluster, device):
    member = {"campaign": "shoes", "device": key(device), "strength": 1.0, "expires": 2**42}
    producer = Producer(cluster.settings)
    producer.produce(cluster.topic("audience"), json.dumps(member), key=f"shoes/{key(device)}")
    assert producer.flush(60) == 0


def test_a_restarted_worker_counts_the_new_records_and_a_matcher_reads_afresh(tmp_path):
    broker, copies = Broker(tmp_path / "kafka").start(), tmp_path / "copies"
    try:
        with Cluster(broker.address, tmp_path) as cluster, Cluster(broker.address, tmp_path) as bidder:
            cluster.create("requests")
            bidder.create("audience")
            worker = cluster.start("--partitions", 1)
            cluster.publish("requests", strangers(0, 1000))
            add_member(bidder, "kept")
            cluster.settled()
            failing = [f"{topic}-0" for topic in (*map(cluster.topic, ("requests", "rows")), bidder.topic("audience"))]
            for name in failing:
                shutil.copytree(broker.folder / "log" / name, copies / name, ignore=shutil.ignore_patterns("*index"))

            cluster.publish("requests", strangers(1000, 1500))
            add_member(bidder, "lost")
            assert cluster.settled()["read"] == 1500
            assert worker.stop() == 0
            device_secret = command("device-secret").stdout.strip()
            with geosim.Matcher(broker.address, device_secret, prefix=bidder.prefix) as matcher:
                assert matcher.match_id("lost") == ["shoes"]
                broker.kill()
                for name in failing:
                    shutil.rmtree(broker.folder / "log" / name)
                    shutil.copytree(copies / name, broker.folder / "log" / name)
                broker.start()
                cluster.publish("requests", strangers(1500, 2300))
                add_member(bidder, "new")
                worker.start()
                until(lambda: matcher.match_id("new"), "the matcher to recover")
                assert [matcher.match_id(device) for device in ("kept", "lost")] == [["shoes"], []]

            status = until(lambda: (found := cluster.settled())["read"] > 1500 and found, "the new records")
            assert (status["read"], status["devices"]) == (2300, 2300)
            in_input, in_rows = status["notices"]
            assert in_input.startswith(f"Kafka lost 500 offsets of the topic {cluster.topic('requests')}, partition 0")
            assert cluster.topic("rows") in in_rows
    finally:
        broker.kill()
