"""The Kafka that tests share: in a container where Docker answers, otherwise from Apache's jars."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.broker import DEPLOY, STARTED, Broker, free_port
from tests.installing import installing

pytest.register_assert_rewrite("tests.cluster", "tests.naive", "tests.faults", "tests.household_checks")

CONTAINER_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.quorum.voters": "1@localhost:9093",
    "listeners": "CLIENT://:9092,INTERNAL://:9094,CONTROLLER://:9093",
    "listener.security.protocol.map": "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "inter.broker.listener.name": "INTERNAL",
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
}


def docker_answers() -> bool:
    from testcontainers.core.docker_client import DockerClient

    try:
        return bool(DockerClient(timeout=5).client.ping())
    except Exception:
        return False


@contextmanager
def kafka_container() -> Iterator[str]:
    """Apache's own image. The KafkaContainer class of testcontainers can only start Confluent's."""
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    version = re.findall(r"kafka_2.13</artifactId><version>([^<]+)", (DEPLOY / "pom.xml").read_text())[0]
    container = DockerContainer(f"apache/kafka:{version}")
    # Kafka must be told its outside address before it starts, so the port is chosen here.
    port = free_port()
    address = f"{container.get_docker_client().host()}:{port}"
    advertised = {"advertised.listeners": f"CLIENT://{address},INTERNAL://localhost:9094"}
    for name, value in (CONTAINER_PROPERTIES | advertised).items():
        container.with_env("KAFKA_" + name.upper().replace(".", "_"), value)
    container.with_bind_ports(9092, port)
    with container.waiting_for(LogMessageWaitStrategy(STARTED).with_startup_timeout(180)):
        yield address


@contextmanager
def kafka_process(folder: Path, config: pytest.Config) -> Iterator[str]:
    with installing(config):
        subprocess.run([DEPLOY / "broker", "--install"], check=True)
    broker = Broker(folder).start()
    try:
        yield broker.address
    finally:
        broker.kill()
        shutil.rmtree(folder / "log")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory: pytest.TempPathFactory, pytestconfig: pytest.Config) -> Iterator[str]:
    """The "host:port" of a broker that makes no topic by itself. GEOSIM_TEST_DOCKER=0 avoids Docker."""
    if os.environ.get("GEOSIM_TEST_DOCKER") != "0" and docker_answers():
        broker = kafka_container()
    else:
        broker = kafka_process(tmp_path_factory.mktemp("kafka"), pytestconfig)
    with broker as address:
        yield address


@pytest.fixture
def cluster(kafka, tmp_path):
    from tests.cluster import Cluster

    with Cluster(kafka, tmp_path) as cluster:
        yield cluster


@pytest.fixture
def store(tmp_path):
    import geosim
    from tests.naive import SECRET

    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        yield store
