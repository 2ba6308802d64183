"""Three real Kafka brokers on loopback, with three replicas of every partition and two needed for a write."""

import base64
import os
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import ElectionType, KafkaException
from confluent_kafka.admin import AdminClient

from tests.broker import Broker
from tests.cluster import until
from tests.proxy import Proxy

CONTROLLER = 1
"""This broker is also the only controller. The others reach it through a link of their own."""

SMALL_JVM = "-Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
PROPERTIES = {
    "auto.leader.rebalance.enable": "false",
    "broker.heartbeat.interval.ms": 300,
    "broker.session.timeout.ms": 4000,
    "replica.lag.time.max.ms": 10_000,
    "replica.fetch.backoff.ms": 100,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
}


class ReplicatedKafka:
    def __init__(self, folder, count=3):
        """With a `count` of 1 it is quick to start, and nothing is replicated."""
        replication = {"default.replication.factor": count, "offsets.topic.replication.factor": count}
        settings = PROPERTIES | replication | {"min.insync.replicas": min(2, count)}
        self.brokers = {node: Broker(Path(folder) / f"broker-{node}", settings) for node in range(1, count + 1)}
        self.address = ",".join(broker.address for broker in self.brokers.values())
        self._links = {node: Proxy(self.brokers[CONTROLLER].port + 1) for node in self.brokers if node != CONTROLLER}
        for node, link in self._links.items():
            self.brokers[node].properties |= {
                "node.id": node,
                "process.roles": "broker",
                "listeners": f"CLIENT://{self.brokers[node].address}",
                "controller.quorum.voters": f"{CONTROLLER}@{link.address}",
            }
        cluster_id = base64.b64encode(os.urandom(16), b"AB").decode().rstrip("=")
        for broker in self.brokers.values():
            broker.environment = {"CLUSTER_ID": cluster_id, "KAFKA_HEAP_OPTS": SMALL_JVM}

    def __enter__(self):
        try:
            for broker in self.brokers.values():
                broker.launch()
            for broker in self.brokers.values():
                broker.started()
            self.heal()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for broker in self.brokers.values():
            broker.kill()
        for link in self._links.values():
            link.close()

    @contextmanager
    def cut_off(self, node):
        """Clients still reach the broker, and it believes that it leads what it led. The others replace it."""
        with self._links[node].cut():
            self.wait_until_fenced(node)
            yield

    def wait_until_fenced(self, node):
        self.wait_for(lambda metadata: node not in metadata.brokers, f"broker {node} to be fenced")

    def heal(self):
        """Waits until every replica is in sync, and gives each partition back to its first replica."""

        def is_whole(metadata):
            partitions = (one for topic in metadata.topics.values() for one in topic.partitions.values())
            in_sync = all(one.leader >= 0 and len(one.isrs) == len(one.replicas) for one in partitions)
            return in_sync and len(metadata.brokers) == len(self.brokers)

        self.wait_for(is_whole, "every replica to be in sync")
        admin = self._admin()
        admin.elect_leaders(ElectionType.PREFERRED).result()

    def wait_for(self, condition, what):
        def holds():
            try:
                admin = self._admin()
                return condition(admin.list_topics(timeout=2))
            except KafkaException:
                return False

        until(holds, what)

    def _admin(self):
        """A new client, as an old one might ask a broker that is cut off."""
        return AdminClient({"bootstrap.servers": self.brokers[CONTROLLER].address, "log_level": 0})
