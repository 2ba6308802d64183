import itertools
import json
import signal

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

import geosim
from tests.cluster import event, until


def events(count, start=0):
    return [event(f"device-{number}", f"place-{number % 7}") for number in range(start, start + count)]


def test_users_topics_in_any_compression_with_partitions_added_later(cluster):
    cluster.create("one", 2, retention_ms="123456789")
    cluster.create("two")
    cluster.start("--input", cluster.topic("one") + "=first", "--input", cluster.topic("two"))
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        cluster.publish("one", events(200, 200 * number), **{"compression.type": codec})
    cluster.publish("two", events(5))
    assert cluster.settled()["exchanges"] == {"first": {"accept": 800}, "": {"accept": 5}}

    cluster.admin.create_partitions([NewPartitions(cluster.topic("one"), 3)])[cluster.topic("one")].result()
    until(lambda: len(cluster.admin.list_topics(timeout=30).topics[cluster.topic("one")].partitions) == 3, "a third")
    cluster.publish("one", events(10, 800), partition=2)
    assert cluster.settled()["devices"] == 810
    assert cluster.topic("requests") not in cluster.admin.list_topics(timeout=30).topics


def test_aborted_transactions_are_not_counted(cluster):
    cluster.create("requests")
    cluster.start()
    producer = Producer(cluster.settings | {"transactional.id": cluster.prefix})
    producer.init_transactions()
    for number, commit in enumerate([True, False, True, False]):
        producer.begin_transaction()
        for one in events(10, 10 * number):
            producer.produce(cluster.topic("requests"), json.dumps(one))
        producer.flush()
        producer.commit_transaction() if commit else producer.abort_transaction()
    cluster.publish("requests", events(1, 100))
    until(lambda: cluster.settled()["read"] >= 21, "the last record")
    assert cluster.settled()["read"] == 21


@pytest.mark.parametrize("meanwhile", ["running", "stalled", "stopped"])
def test_an_input_topic_that_is_made_again_is_noticed_and_read_from_its_start(cluster, meanwhile):
    cluster.create("input")
    worker = cluster.start("--input", cluster.topic("input"), "--partitions", 2)
    cluster.publish("input", events(20))
    cluster.settled()
    if meanwhile == "stopped":
        worker.stop()
    elif meanwhile == "stalled":
        worker.process.send_signal(signal.SIGSTOP)
    cluster.delete("input")
    cluster.create("input")
    cluster.publish("input", events(30, 100))
    worker.start() if meanwhile == "stopped" else worker.process.send_signal(signal.SIGCONT)

    status = cluster.settled()
    assert (status["read"], status["devices"]) == (50, 50)
    assert "was deleted and made again" in status["notices"][0]
    until(lambda: "was deleted and made again" in worker.log.read_text(), "the log line")


def test_records_that_retention_took_before_they_were_read_are_reported(cluster):
    cluster.create("requests")
    worker = cluster.start("--partitions", 2)
    cluster.publish("requests", events(10))
    cluster.settled()
    worker.stop()
    cluster.publish("requests", events(30, 10))
    for deleted in cluster.admin.delete_records([TopicPartition(cluster.topic("requests"), 0, 25)]).values():
        deleted.result()
    worker.start()
    status = cluster.settled()
    assert status["read"] == 25
    assert status["notices"][0].startswith("15 offsets of the input topic")


def test_a_source_in_another_encoding_pauses_and_is_not_consumed(cluster, tmp_path):
    cluster.create("requests", 2)
    cluster.publish("requests", [f"device-{number}|cafe".encode() for number in range(1200)], partition=0)
    cluster.publish("requests", events(3), partition=1)
    worker = cluster.start()
    status = until(lambda: (found := worker.client.status()).notices and found.read and found, "the pause")
    assert "Partition 0" in status.notices[0]
    assert (status.read, status.lag) == (3, 1200)
    worker.stop()

    (tmp_path / "pipes.py").write_text(
        "import json\n"
        "def decode(raw):\n"
        "    fields = zip(['device_id', 'place'], raw.decode().split('|'))\n"
        "    return json.loads(raw) if raw[:1] == b'{' else dict(fields)\n"
    )
    cluster.start("--decoder", "pipes:decode", "--change-settings", env={"PYTHONPATH": str(tmp_path)})
    status = cluster.settled()
    assert (status["read"], status["accepted"], status["notices"]) == (1203, 1203, [])


def test_queries_say_so_while_a_partition_is_unreachable(cluster):
    first, second = cluster.start("--standbys", 0), cluster.start("--standbys", 0)
    cluster.shared_among(2)
    cluster.publish("requests", events(50))
    cluster.settled()
    second.stop(signal.SIGKILL)
    for ask in first.client.status, lambda: first.client.neighbours("device-1"):
        with pytest.raises(geosim.UnavailableError, match="does not answer"):
            ask()
    assert cluster.settled(first)["devices"] == 50


def test_a_cluster_that_starts_over_reads_its_input_again(cluster):
    worker = cluster.start("--partitions", 2)
    cluster.settled()
    cluster.seed("c", ["device-1"])
    cluster.publish("requests", events(20))
    cluster.settled()
    worker.stop()
    for topic in "rows", "control":
        cluster.delete(topic)
    cluster.start("--partitions", 2)
    assert [cluster.settled()[name] for name in ("read", "seeds")] == [20, 1]


def test_thousands_of_exchange_names_stop_nothing(cluster):
    cluster.create("requests")
    names = ("".join(letters) + "x" * 35 for letters in itertools.product("ghijklmnopqrstuvwxyz", repeat=4))
    cluster.publish("requests", [[event("a", "home", exchange=next(names)) for _ in range(1000)] for _ in range(30)])
    cluster.start("--partitions", 1)
    status = cluster.settled()
    assert (status["accepted"], len(status["exchanges"])) == (30_000, 201)
