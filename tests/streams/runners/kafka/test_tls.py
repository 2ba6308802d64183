"""One real broker with three listeners: plain for the test itself, SASL over TLS, and mutual TLS."""

from types import SimpleNamespace

import pytest
import trustme
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from cryptography.hazmat.primitives import serialization

from tests.broker import Broker, free_port
from tests.cluster import Cluster, event, refusal


def pkcs8(certificate, password=None):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("geosim.example")
    files = {
        "ca": authority.cert_pem.bytes(),
        "server": pkcs8(server) + server.cert_chain_pems[0].bytes(),
        "cert": client.cert_chain_pems[0].bytes(),
        "key": pkcs8(client, b"unlock"),
        "password": b"word\n",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    broker = Broker(folder / "kafka")
    port = free_port(2)
    sasl, mutual = f"127.0.0.1:{port}", f"127.0.0.1:{port + 1}"
    listeners = f"CLIENT://{broker.address},LOGIN://{sasl},MUTUAL://{mutual}"
    security = "org.apache.kafka.common.security"
    broker.properties = {
        "listeners": f"{listeners},CONTROLLER://127.0.0.1:{broker.port + 1}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "CLIENT:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": f'{security}.plain.PlainLoginModule required user_geosim="word";',
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
    }
    try:
        broker.start()
        admin = Cluster(broker.address, folder).admin
        user = UserScramCredentialUpsertion("geosim", ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), b"word")
        admin.alter_user_scram_credentials([user])["geosim"].result()
        trust = ["--tls-ca", folder / "ca"]
        yield SimpleNamespace(
            plain=broker.address,
            sasl=sasl,
            mutual=mutual,
            trust=trust,
            login=["--sasl-username", "geosim", "--sasl-password-file", folder / "password"],
            identity=["--tls-cert", folder / "cert", "--tls-key", folder / "key", "--tls-key-password", "unlock"],
        )
    finally:
        broker.kill()


def test_workers_on_sasl_over_tls_and_on_mutual_tls_share_a_cluster(secured, tmp_path):
    scram = ["--sasl-mechanism", "SCRAM-SHA-512"]
    with Cluster(secured.plain, tmp_path) as cluster:
        shape = "--partitions", 3, "--replication-factor", 1
        cluster.start("--broker", secured.sasl, *secured.trust, *secured.login, *shape)
        cluster.start("--broker", secured.sasl, *secured.trust, *secured.login, *scram, *shape)
        cluster.start("--broker", secured.mutual, *secured.trust, *secured.identity, *shape)
        cluster.shared_among(3)
        cluster.publish("requests", [event(f"device-{n}", f"home-{n // 2}") for n in range(40)])
        cluster.seed("all", [f"device-{n}" for n in range(40)])
        assert cluster.settled()["devices"] == 40
        assert [len(update["neighbours"]) for update in cluster.latest("neighbours").values()] == [1] * 40


def test_each_mistake_has_its_sentence(secured, tmp_path):
    def refused(broker, *arguments):
        return refusal(*Cluster(secured.plain, tmp_path).worker_arguments("worker", "--broker", broker, *arguments))

    assert "is not trusted" in refused(secured.sasl, "--tls", *secured.login)
    assert "mismatch" in refused(secured.sasl.replace("127.0.0.1", "localhost"), *secured.trust, *secured.login)
    assert "refuses the SASL login" in refused(secured.sasl, *secured.trust, *secured.login[:2], "--sasl-password", "x")
    assert "wants another --tls-cert" in refused(secured.mutual, *secured.trust)
    assert "GEOSIM_TLS_KEY_PASSWORD" in refused(secured.mutual, *secured.trust, *secured.identity[:4])
    assert "replication factor" in refused(secured.plain, "--replication-factor", 3).lower()
