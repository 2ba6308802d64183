import shutil
import time

from geosim.streams.runtime.clock import DAY_MS
from tests.cluster import event, until
from tests.naive import key
from tests.rigged import RIGGED


def test_a_cluster_left_off_keeps_its_window_and_erased_keys_leave_kafka(cluster, tmp_path):
    ahead, now = tmp_path / "clock-ahead", time.time_ns() // 10**6
    ahead.write_text("0")
    env = {"RIG_CLOCK": str(ahead), "RIG_SMALL": "1"}
    worker = cluster.start("--partitions", 2, "--window", "all", program=RIGGED, env=env)
    cluster.settled()
    cluster.publish("requests", [event(f"d{number}", f"home{number // 2}", ts=now) for number in range(200)])
    before = cluster.settled()
    cluster.wait_for_trim()

    def is_in_kafka(device):
        stored = bytes.fromhex(key(device))[::-1]
        return any(stored in (value or b"") for name in ("rows", "snapshots") for _, value in cluster.records(name))

    assert is_in_kafka("d0")
    worker.client.forget(["d0"])
    assert worker.stop() == 0
    shutil.rmtree(worker.data)
    ahead.write_text(str(30 * DAY_MS))
    worker.start()
    after = cluster.settled()
    assert (after["read"], after["devices"], after["notices"]) == (before["read"], 199, [])
    until(lambda: not is_in_kafka("d0"), "the erased key to leave Kafka")
    assert is_in_kafka("d1")

    # A worker that still has the shards makes a deleted topic good.
    assert worker.stop() == 0
    cluster.delete("snapshots")
    worker.start()
    cluster.settled()
    cluster.wait_for_trim()
    assert worker.stop() == 0
    shutil.rmtree(worker.data)
    worker.start()
    assert cluster.settled()["devices"] == 199
