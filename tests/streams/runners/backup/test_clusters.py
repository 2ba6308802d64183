import msgspec

import geosim
from geosim.streams.runtime.clock import now_ms
from tests.cluster import Cluster, answer, command, refusal, until
from tests.faults import FaultRun
from tests.household_checks import HouseholdCheck
from tests.naive import SECRET
from tests.rigged import RIGGED


def test_a_backup_under_load_is_one_cut_of_the_input_and_workers_resume_from_it(cluster, tmp_path):
    trial = FaultRun(cluster, None, seed=3)
    trial.begin()
    old, backup, store = ("--broker", cluster.broker, "--prefix", cluster.prefix), tmp_path / "b", tmp_path / "store"
    with trial.load():
        until(lambda: all(first for first, _ in cluster.offsets("rows")), "a trimmed row topic")
        for worker in cluster.workers:  # From here on, snapshots stay for as long as they do for users.
            worker.stop()
            worker.start(RIG_SMALL="")
        cluster.shared_among(2)
        command("backup", backup, *old)
    for worker in cluster.workers:
        worker.stop()
    assert "already" in refusal("restore", backup, *old)

    command("restore", backup, "--data", store)
    positions = msgspec.json.decode((backup / "backup.json").read_bytes())["positions"]
    with geosim.open(store, secret=SECRET) as restored:
        assert 0 < restored.status().read == sum(positions.values()) < trial.sent

    with Cluster(cluster.broker, tmp_path / "new") as new:
        new.folder.mkdir()
        place = "--broker", new.broker, "--prefix", new.prefix
        assert "multiple" in refusal("restore", backup, *place, "--partitions", 8)
        [receipt] = answer("restore", backup, *place, "--partitions", 12, "--window", "20d")
        assert f"--input {cluster.topic('requests')} " in receipt["notes"][1]
        worker = new.start("--input", cluster.topic("requests"), "--households", program=RIGGED, env=trial.env)
        trial.cluster, trial.check_households = new, HouseholdCheck(new)
        trial.check()
        [vitals] = msgspec.json.decode(worker.get("/api/overview"))["workers"]
        assert vitals["totals"]["wall"] == trial.sent - sum(positions.values())


def test_a_store_becomes_a_cluster(cluster, store, tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "device_id,place,ts\n" + "".join(f"{one},home,{now_ms()}\n" for one in "abc")
    )
    store.ingest(log)
    store.seed("c", ["a"])
    command("backup", tmp_path / "backup", "--data", tmp_path / "store")
    command("restore", tmp_path / "backup", "--broker", cluster.broker, "--prefix", cluster.prefix, "--partitions", 2)
    worker = cluster.start()
    assert (cluster.settled()["devices"], worker.client.audience("c", min_size=1)) == (
        3,
        store.audience("c", min_size=1),
    )
