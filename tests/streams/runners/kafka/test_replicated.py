"""Three real brokers, whose leaders change. They are slow to start, so these tests run with `-m replicated`."""

import asyncio
import signal

import pytest
from confluent_kafka.admin import NewTopic

import geosim
from geosim.streams.runners.kafka.adapter import connection
from geosim.streams.runners.kafka.adapter.connection import Access, Partition
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runtime import stalls
from tests.cluster import Cluster, command, event, until
from tests.replicated import ReplicatedKafka

pytestmark = pytest.mark.replicated

COMPACTED = {"cleanup.policy": "compact"}
UNSAFE = {"min.insync.replicas": "1", "unclean.leader.election.enable": "true"}


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    with ReplicatedKafka(tmp_path_factory.mktemp("replicated")) as brokers:
        yield brokers


@pytest.fixture
def cluster(brokers, tmp_path):
    brokers.heal()
    with Cluster(brokers.address, tmp_path) as cluster:
        yield cluster


def create(cluster, name, replicas, config):
    topic = NewTopic(cluster.topic(name), 1, replica_assignment=[replicas], config=config)
    cluster.admin.create_topics([topic])[topic.topic].result()


def publish(cluster, through, events):
    cluster.publish("requests", events, **{"bootstrap.servers": through.address})


def strangers(first, end):
    return [event(f"device-{number}", f"home-{number}") for number in range(first, end)]


def test_a_leader_that_is_cut_off_stops_no_worker_and_no_matcher(brokers, cluster):
    for name, config in {"requests": {}, "control": COMPACTED, "audience": COMPACTED}.items():
        create(cluster, name, [2, 3, 1], config)
    worker = cluster.start("--partitions", 1)
    publish(cluster, brokers.brokers[1], [event("seed", "home"), event("before", "home")])
    cluster.settled()
    worker.client.seed("first", ["seed"])
    cluster.settled()

    with geosim.Matcher(brokers.address, command("device-secret").stdout.strip(), prefix=cluster.prefix) as matcher:
        with brokers.cut_off(2):
            publish(cluster, brokers.brokers[1], [event("during", "home")])
            until(lambda: worker.client.seed("second", ["seed"]), "a write to the control topic")
            until(lambda: matcher.match_id("during") == ["first", "second"], "the matcher to find the new leader")
        brokers.heal()
        publish(cluster, brokers.brokers[1], [event("after", "home")])
        until(lambda: matcher.match_id("after"), "the matcher to follow the leader back")
    status = cluster.settled(worker)
    assert (status["read"], status["notices"]) == (4, [])
    assert "lost" not in worker.log.read_text()


def test_records_that_take_the_offsets_of_lost_ones_are_counted_with_a_notice(brokers, cluster):
    """Broker 3 misses 500 records, and is then made the leader."""
    first, second, third = brokers.brokers.values()
    create(cluster, "requests", [2, 3], UNSAFE)
    worker = cluster.start("--partitions", 2)
    publish(cluster, first, strangers(0, 1000))
    cluster.settled()

    third.send_signal(signal.SIGSTOP)
    brokers.wait_until_fenced(3)
    publish(cluster, first, strangers(1000, 1500))
    assert cluster.settled()["read"] == 1500
    assert worker.stop() == 0
    with second.frozen():
        brokers.wait_until_fenced(2)
        third.send_signal(signal.SIGCONT)
        publish(cluster, first, strangers(1500, 2300))
    brokers.heal()

    worker.start()
    status = until(lambda: (found := cluster.settled())["notices"] and found, "the notice")
    assert (status["read"], status["devices"]) == (2300, 2300)
    [notice] = status["notices"]
    assert notice.startswith(f"Kafka lost 500 offsets of the topic {cluster.topic('requests')}, partition 0")


def test_a_write_waits_for_a_partition_that_has_no_leader_and_says_so(brokers, cluster, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_MS", 1500)  # After which aiokafka gives a batch up.
    monkeypatch.setattr(stalls, "STALL_SECONDS", 1)
    create(cluster, "log", [2], {"min.insync.replicas": "1"})
    partition = Partition(cluster.topic("log"), 0)

    async def write():
        async with Writer(Access(brokers.address)) as writer:
            await writer.write(partition, [(None, b"before")])
            with brokers.brokers[2].frozen():
                writing = asyncio.create_task(writer.write(partition, [(None, b"during")]))
                await asyncio.to_thread(brokers.wait_until_fenced, 2)
                await asyncio.wait([writing], timeout=6)
                assert not writing.done()
                assert partition.topic in stalls.lasting("kafka")[0]
            await writing
            await writer.write(partition, [(None, b"after")])
            assert stalls.lasting("kafka") == []

    asyncio.run(write())
    assert list(dict.fromkeys(value for _, value in cluster.records("log"))) == [b"before", b"during", b"after"]


@pytest.mark.parametrize("fault", ["cut off", "frozen"])
def test_a_worker_starts_while_a_broker_is_away(brokers, cluster, fault):
    for name, config in {"requests": {}, "control": COMPACTED}.items():
        create(cluster, name, [2, 3, 1], config)
    worker = cluster.start("--partitions", 3)
    cluster.settled()
    assert worker.stop() == 0
    with brokers.cut_off(2) if fault == "cut off" else brokers.brokers[2].frozen():
        brokers.wait_until_fenced(2)
        publish(cluster, brokers.brokers[1], strangers(0, 10))
        cluster.start("--broker", brokers.brokers[2].address if fault == "cut off" else brokers.address)
        assert cluster.settled()["read"] == 10
