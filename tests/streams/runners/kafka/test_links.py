"""One real broker behind two awkward listeners: a slow link, and OAUTHBEARER logins that last half a second."""

import asyncio
import base64
import json
import time
from types import SimpleNamespace

import pytest

import geosim
from geosim.streams.runners.kafka.adapter import connection, fetcher, writer
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Partition
from geosim.streams.runners.kafka.adapter.reader import Reader
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runtime.errors import GeosimError
from tests.broker import Broker, free_port
from tests.cluster import Cluster, command, event
from tests.proxy import Proxy

SESSION_SECONDS = 0.5
SLOW_BYTES_A_SECOND = 6_000_000


def token(lifetime=60):
    """An unsigned JSON Web Token, which Kafka's own validator for development takes."""
    parts = {"alg": "none"}, {"sub": "geosim", "iat": time.time() - 120, "exp": time.time() + lifetime}
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


@pytest.fixture(scope="module")
def listeners(tmp_path_factory):
    broker, port = Broker(tmp_path_factory.mktemp("links")), free_port(2)
    slow, oauth = Proxy(port, SLOW_BYTES_A_SECOND), f"127.0.0.1:{port + 1}"
    direct = f"CLIENT://{broker.address},OAUTH://{oauth}"
    login = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    broker.properties = {
        "listeners": f"{direct},SLOW://127.0.0.1:{port},CONTROLLER://127.0.0.1:{broker.port + 1}",
        "advertised.listeners": f"{direct},SLOW://{slow.address}",
        "listener.security.protocol.map": "CLIENT:PLAINTEXT,SLOW:PLAINTEXT,OAUTH:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "listener.name.oauth.oauthbearer.sasl.jaas.config": f'{login} required unsecuredLoginStringClaim_sub="kafka";',
        "connections.max.reauth.ms": int(SESSION_SECONDS * 1000),
        "group.min.session.timeout.ms": 10_000,
    }
    try:
        broker.start()
        yield SimpleNamespace(plain=broker.address, slow=slow.address, oauth=oauth)
    finally:
        broker.kill()
        slow.close()


@pytest.fixture
def cluster(listeners, tmp_path):
    with Cluster(listeners.plain, tmp_path) as cluster:
        yield cluster


def test_a_backlog_goes_both_ways_through_a_link_too_slow_for_one_request(listeners, cluster, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_MS", 2000)  # The link needs three seconds for the backlog.
    monkeypatch.setattr(fetcher, "FETCH_SECONDS", 0.5)
    monkeypatch.setattr(writer, "IN_FLIGHT_BYTES", 1 << 20)
    cluster.create("large", 20)

    async def count():
        access, topic, records = Access(listeners.slow), cluster.topic("large"), 0
        async with asyncio.timeout(100), Connection(access) as brokers, Writer(access) as sender:
            messages = [(None, bytes(100_000))] * 9
            await asyncio.gather(*(sender.write(Partition(topic, number), messages) for number in range(20)))
            found = await brokers.describe([topic])
            ends = await brokers.offsets(found)
        async with (
            asyncio.timeout(100),
            Reader(access, dict.fromkeys(ends, 0), {topic: found[topic].id}, wait_ms=0) as reader,
        ):
            while reader.positions != ends:
                records += sum(len(list(fetched.records)) for fetched in await reader.read())
        return records

    assert asyncio.run(count()) == 180


def test_no_call_fails_when_its_sasl_session_has_expired(listeners, cluster):
    cluster.create("log")
    partition = Partition(cluster.topic("log"), 0)
    access = Access(listeners.oauth, sasl_token_hook=lambda: {"token": token(), "logicalCluster": "one"})

    async def write_and_ask():
        async with Connection(access) as brokers, Writer(access) as sender:
            for count in 1, 2, 3:
                await sender.write(partition, [(None, b"record")])
                assert await brokers.ends([partition.topic]) == {partition: count}
                await asyncio.sleep(SESSION_SECONDS + 0.1)

    asyncio.run(write_and_ask())


@pytest.mark.parametrize(
    ("hook", "sentence"),
    [
        (lambda: token(lifetime=-60), "refuses the SASL login"),
        (lambda: {}["a-client-secret"], r"^The SASL token hook failed \(KeyError\)\.$"),
        (lambda: (token(), 60), "must return a token as text"),
    ],
)
def test_a_bad_token_or_hook_has_its_sentence(listeners, hook, sentence):
    async def connect():
        async with Connection(Access(listeners.oauth, sasl_token_hook=hook)):
            pass

    with pytest.raises(GeosimError, match=sentence):
        asyncio.run(connect())


def test_a_worker_a_load_and_a_matcher_log_in_with_a_token_hook(listeners, cluster, tmp_path):
    (tmp_path / "login.py").write_text(f"def token():\n    return {token(lifetime=3600)!r}\n")
    (tmp_path / "visits.csv").write_text("device_id,place\nloaded,home\n")
    login = "--broker", listeners.oauth, "--sasl-token-hook", "login:token"
    worker = cluster.start(*login, "--partitions", 2, "--window", "all", env={"PYTHONPATH": str(tmp_path)})
    cluster.settled()
    command("ingest", "visits.csv", *login, "--prefix", cluster.prefix, cwd=tmp_path)
    cluster.publish("requests", [event("seed", "home")])
    worker.client.seed("shoes", ["seed"])
    assert cluster.settled()["devices"] == 2
    device_secret = command("device-secret").stdout.strip()
    with geosim.Matcher(listeners.oauth, device_secret, prefix=cluster.prefix, sasl_token_hook=token) as matcher:
        assert matcher.match_id("loaded") == ["shoes"]
