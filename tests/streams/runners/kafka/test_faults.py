import json
import signal

import pytest
from confluent_kafka import Producer

from tests import faults
from tests.cluster import event, until
from tests.naive import Network, key


@pytest.mark.timeout(600)
def test_exact_after_each_kind_of_fault(tmp_path):
    left_out = "broker-kill", "before-purge", "before-snapshot-entry", "before-trim", "lost-disk"
    kinds = [fault for fault in faults.FAULTS if fault not in left_out]
    faults.run(tmp_path, kinds, seed=1, brokers=1)


def test_the_check_fails_without_the_duplicate_filter(cluster):
    trial = faults.FaultRun(cluster, None, seed=1, env={"RIG_NO_FILTER": "1"})
    trial.begin()
    with pytest.raises(AssertionError, match="counted"):
        trial.suffer("before-commit")


def test_a_stale_owners_late_write_does_not_stand(cluster):
    worker = cluster.start("--partitions", 1)
    cluster.settled()
    worker.client.seed("c", ["a"], metric="count_w")
    cluster.publish("requests", [event("a", "home"), event("b", "home")])
    cluster.settled()
    stale = cluster.latest("neighbours")[f"c/{key('a')}"] | {"neighbours": []}
    producer = Producer(cluster.settings)
    for seed in "a", "no-longer-a-seed":
        producer.produce(cluster.topic("neighbours"), json.dumps(stale), key=f"c/{key(seed)}")
    member = {"campaign": "c", "device": key("gone"), "strength": 1.0, "expires": 2**42}
    producer.produce(cluster.topic("audience"), json.dumps(member), key=f"c/{key('gone')}")
    producer.flush()

    cluster.settled()
    cluster.check_updates(Network([("a", "home", 1, 1), ("b", "home", 1, 1)]), {"c": [["a"]]})
    assert [name for name, member in cluster.latest("audience").items() if member] == [f"c/{key('b')}"]


def test_a_replayed_seed_does_not_undo_its_removal(cluster):
    worker = cluster.start("--partitions", 1)
    cluster.settled()
    cluster.seed("c", ["a", "b"])
    cluster.publish("requests", [event("a", "home")])
    cluster.settled()
    worker.client.unseed("c", ["a"])
    worker.stop(signal.SIGTERM)
    until(lambda: not cluster.admin.delete_consumer_groups([cluster.prefix])[cluster.prefix].exception(), "no group")
    worker.start()
    status = cluster.settled()
    assert (status["seeds"], status["read"], status["notices"]) == (1, 1, [])
