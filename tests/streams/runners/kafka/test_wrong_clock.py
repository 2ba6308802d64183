import time

import pytest

from tests.cluster import event
from tests.naive import SLOT_MS
from tests.rigged import RIGGED


@pytest.mark.parametrize("hours", [-5, 30 * 24])
def test_a_worker_with_a_wrong_clock_loses_no_event_and_no_refusal(cluster, hours):
    now = time.time_ns() // 10**6
    worker = cluster.start(
        "--partitions", 1, "--window", "1d", program=RIGGED, env={"RIG_SKEW": str(hours * 3_600_000)}
    )
    cluster.settled()
    visits = [event("now", "home"), event("earlier", "home", ts=now - 9 * SLOT_MS), event("shy", "home", ts=now)]
    cluster.publish("requests", [*visits, event("shy", "home", lmt=1)])
    status = cluster.settled()
    assert (status["devices"], status["dropped"]) == (2, {"opt_out": 1})
    assert f"minutes {'behind' if hours < 0 else 'ahead of'} Kafka's" in worker.log.read_text()
