import re
import signal

from geosim.streams.analysis.traffic import Traffic
from tests.cluster import sightings, until
from tests.naive import Network
from tests.probes import probing


def metric(worker, name):
    return float(re.findall(rf"^geosim_{name} (.+)$", worker.get("/metrics"), re.MULTILINE)[0])


def test_no_query_fails_while_workers_join_restart_leave_and_die(cluster):
    [batch] = Traffic(400, seed=2).batches()
    truth = Network(sightings(batch))
    first, second = cluster.start("--partitions", 6), cluster.start("--partitions", 6)
    cluster.shared_among(2)
    cluster.publish("requests", batch.requests())
    cluster.settled()
    assert metric(first, "devices") + metric(second, "devices") == truth.totals["devices"]
    assert [metric(first, name) for name in ("shards", "standby_shards", "recovering_standbys")] == [3, 3, 0]

    with probing(cluster, first) as observed:
        third = cluster.start()
        cluster.shared_among(3)
        before = cluster.placement()
        assert second.stop() == 0
        assert cluster.placement()[first.url].held == before[first.url].held
        second.start()
        cluster.shared_among(3)
        assert cluster.placement() == before
        # The second stop comes while some shards have one copy left.
        assert second.stop() == 0
        assert third.stop() == 0
        second.start()
        cluster.shared_among(2)
        second.stop(signal.SIGKILL)
        until(lambda: metric(first, "shards") == 6, "the takeover")
    assert observed.queries
    assert not observed.failed_at
    status = cluster.settled()
    assert status["read"] == status["accepted"] == status["visits"]
