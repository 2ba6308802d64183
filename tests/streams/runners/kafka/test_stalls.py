import urllib.error
import urllib.request

from tests.broker import free_port
from tests.cluster import event, until


def get(worker, path):
    try:
        with urllib.request.urlopen(worker.url + path) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def test_an_unreachable_peer_and_a_missing_topic_show_in_the_log_the_metrics_and_the_health_line(cluster):
    shape, nowhere = ("--partitions", 2, "--standbys", 0), f"127.0.0.1:{free_port()}"
    first = cluster.start(*shape)
    cluster.settled()
    cluster.seed("c", ["a", "b", "c", "d"])
    second = cluster.start(*shape, "--advertise", nowhere)
    cluster.shared_among(2)
    cluster.delete("requests")

    until(lambda: 'geosim_stalled{cause="scoring"} 1' in get(first, "/metrics")[1], "scoring to stall")
    until(lambda: 'geosim_stalled{cause="kafka"} 1' in get(first, "/metrics")[1], "the input to be missed")
    sentence = f"No updates are published. The worker at http://{nowhere} does not answer"
    assert first.log.read_text().count(sentence) == 1
    assert sentence in get(first, "/api/overview")[1]
    assert f"The topic {cluster.topic('requests')} is missing." in first.log.read_text()
    assert get(first, "/readyz")[0] == 503

    second.stop()
    cluster.create("requests", 2)
    cluster.publish("requests", [event("a", "home")])
    assert cluster.settled(first)["read"] == 1
    until(lambda: 'geosim_stalled{cause="kafka"} 0' in get(first, "/metrics")[1], "the stalls to end")
    assert get(first, "/readyz")[0] == 200
    assert "Starting..." not in first.log.read_text()  # Faust's own lines.
