import json
import shlex

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    NewPartitions,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)

from tests.broker import Broker, free_port
from tests.cluster import Cluster, answer, command, event, refusal, until


def refused(cluster, *arguments, name="newcomer", **options):
    return refusal(*cluster.worker_arguments(name, *arguments), **options)


def test_no_broker_no_secret_and_no_token(tmp_path):
    arguments = ["worker", "--broker", f"127.0.0.1:{free_port()}", "--data", tmp_path]
    assert "No Kafka broker answers at 127.0.0.1" in refusal(*arguments)
    assert "GEOSIM_SECRET" in refusal(*arguments, secret=None)
    assert "64 hex digits" in refusal(*arguments, secret="hunter2")
    assert "needs a token" in refusal(*arguments, "--web-host", "0.0.0.0")


def test_a_worker_must_agree_with_its_cluster(cluster):
    first = cluster.start("--partitions", 2, "--tcf-vendor", 7)
    cluster.settled()
    assert "secret is not the one" in refused(cluster, secret="ab" * 32)
    assert "--tcf-vendor is not set here, but 7 in the cluster" in refused(cluster)
    assert "--partitions is 3 here, but 2" in refused(cluster, "--partitions", 3)
    assert "--window is all here, but 10d in the cluster: it cannot" in refused(cluster, "--window", "all")
    cluster.create("other")
    other_input = refused(cluster, "--tcf-vendor", 7, "--input", f"{cluster.topic('other')}=beta")
    assert f"--input is {cluster.topic('other')}=beta here, but {cluster.topic('requests')} in" in other_input
    assert "locked by another geosim process" in refused(cluster, name=first.data.name)
    assert "Cannot listen" in refused(cluster, "--tcf-vendor", 7, "--web-port", first.port)

    second = cluster.start("--tcf-vendor", 8, "--change-settings")
    assert first.process.wait(60) == 1
    assert "--tcf-vendor is 7 here, but 8" in first.log.read_text()
    cluster.settled(second)


def test_a_data_folder_must_be_this_clusters_and_no_newer(cluster):
    worker = cluster.start("--partitions", 1)
    cluster.settled()
    worker.stop()
    assert "belongs to another cluster" in refused(cluster, "--prefix", cluster.topic("other"), name=worker.data.name)
    assert "is a worker's" in refusal("status", "--data", worker.data)
    label = worker.data / "geosim.json"
    label.write_text(json.dumps(json.loads(label.read_text()) | {"format": 99}))
    assert "has format 99" in refused(cluster, name=worker.data.name)

    cluster.admin.create_partitions([NewPartitions(cluster.topic("rows"), 2)])[cluster.topic("rows")].result()
    assert "rows has 2 partitions, but this cluster needs it to have 1" in refused(cluster)
    cluster.delete("rows")
    assert "rows was deleted" in refused(cluster)


@pytest.mark.parametrize(
    ("topic", "config", "cause"),
    [
        ("rows", {"retention_ms": str(11 * 86_400_000)}, "retention.ms=950400000"),
        ("rows", {"retention_ms": "-1", "retention_bytes": "1000000000"}, "retention.bytes"),
        ("control", {}, "cleanup.policy=delete"),
    ],
)
def test_a_topic_that_would_lose_data_is_refused(cluster, topic, config, cause):
    cluster.create(topic, **config)
    assert cause in refused(cluster)


def test_a_missing_input_topic_is_not_made(cluster):
    assert "typo does not exist" in refused(cluster, "--input", cluster.topic("typo"))
    assert not [name for name in cluster.admin.list_topics(timeout=30).topics if name.startswith(cluster.prefix)]


def test_a_user_who_may_not_create_topics_works_with_what_geosim_topics_prints(tmp_path):
    users = 'username="admin" password="admin" user_admin="admin" user_geosim="word"'
    properties = {
        "listener.security.protocol.map": "CLIENT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": (
            f"org.apache.kafka.common.security.plain.PlainLoginModule required {users};"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:admin;User:ANONYMOUS",
    }
    admin = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}
    admin |= {"sasl.username": "admin", "sasl.password": "admin"}
    with Broker(tmp_path / "kafka", properties) as broker, Cluster(broker.address, tmp_path, admin) as cluster:
        login = "--sasl-username", "geosim", "--sasl-password", "word"
        assert "refuses the SASL login" in refused(cluster, *login[:3], "wrong")
        assert "`geosim topics`" in refused(cluster, *login)

        [needs] = answer("topics", "--prefix", cluster.prefix)
        printed = [shlex.split(line) for line in command("topics", "--prefix", cluster.prefix).stdout.splitlines()]
        tools = ["kafka-topics.sh"] * len(needs["topics"]) + ["kafka-acls.sh"] * len(needs["acls"])
        assert [line[0] for line in printed] == tools
        operations = {"Read": AclOperation.READ, "Write": AclOperation.WRITE, "Delete": AclOperation.DELETE}
        operations["DescribeConfigs"] = AclOperation.DESCRIBE_CONFIGS
        acls = [
            AclBinding(
                ResourceType[acl["resource"].upper()],
                acl["name"],
                ResourcePatternType.LITERAL,
                "User:geosim",
                "*",
                operations[operation],
                AclPermissionType.ALLOW,
            )
            for acl in needs["acls"]
            for operation in acl["operations"]
        ]
        for made in cluster.admin.create_acls(acls).values():
            made.result()
        until(lambda: "may not create it" in refused(cluster, *login), "the ACLs to hold")

        topics = [NewTopic(topic["name"], topic["partitions"], config=topic["config"]) for topic in needs["topics"]]
        for made in cluster.admin.create_topics(topics).values():
            made.result()
        cluster.start(*login)
        cluster.publish("requests", [event("a", "cafe"), event("b", "cafe"), b"broken"])
        cluster.seed("c", ["a"])
        assert cluster.settled()["read"] == 3
        assert len(cluster.latest("audience")) == 1
