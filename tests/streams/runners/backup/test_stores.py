import pytest

import geosim
from geosim.streams.analysis.traffic import Traffic
from tests.cluster import answer, command, refusal
from tests.naive import SECRET, key


def everything(client, devices):
    """What a restore must keep."""
    return (
        client.status(),
        client.neighbours_of(devices, metric="match"),
        client.audience("c", min_size=1),
        client.export(devices[1]),
    )


@pytest.fixture
def filled(store, tmp_path):
    traffic = Traffic(300, seed=4, dirty=0.05)
    [batch] = traffic.batches()
    (log := tmp_path / "log.jsonl").write_bytes(b"\n".join(batch.requests()))
    store.ingest(log)
    devices = traffic.device_ids(60)
    store.seed("c", devices)
    store.hold_out("c", 0.3)
    store.forget(devices[:1])
    return devices


def test_a_store_comes_back_whole_in_more_shards_and_later_erasures_follow(store, filled, tmp_path):
    before = everything(store, filled)
    command("backup", tmp_path / "backup", "--data", tmp_path / "store")
    assert not any(SECRET.encode() in path.read_bytes() for path in (tmp_path / "backup").iterdir())
    assert bytes.fromhex(key(filled[0]))[::-1] not in (tmp_path / "backup" / "shard-0").read_bytes()
    store.forget(filled[2:3])

    [receipt] = answer("restore", tmp_path / "backup", "--data", tmp_path / "new", "--partitions", 3)
    assert "inherit-erasures" in receipt["notes"][-1]
    with geosim.open(tmp_path / "new", secret=SECRET) as restored:
        assert everything(restored, filled) == before
        assert restored.ingest(tmp_path / "log.jsonl").sources[0].repeated
        restored.inherit_erasures(store, old_secret=SECRET, new_secret=SECRET)
        assert restored.status() == store.status()


def test_a_store_that_made_its_secret_is_restored_with_it_and_with_another_window(tmp_path):
    (log := tmp_path / "log.csv").write_text("device_id,place,ts\na,home,2026-05-20T12:00Z\nb,home,2026-05-28T12:00Z\n")
    with geosim.open(tmp_path / "store") as store:
        store.ingest(log)
        keys = store.keys(["b"])
    command("backup", tmp_path / "backup", "--data", tmp_path / "store", secret=None)
    command("restore", tmp_path / "backup", "--data", tmp_path / "new", "--window", "2d", secret=None)
    with geosim.open(tmp_path / "new") as restored:
        assert (restored.keys(["b"]), restored.status().devices, restored.status().window) == (keys, 1, "2d")


def test_nothing_is_written_over_and_a_damaged_backup_leaves_no_store(filled, tmp_path):
    backup, store, new = tmp_path / "backup", tmp_path / "store", tmp_path / "new"
    command("backup", backup, "--data", store)
    assert "is not empty" in refusal("backup", backup, "--data", store)
    assert "is not empty" in refusal("restore", backup, "--data", store)
    assert "not the one" in refusal("restore", backup, "--data", new, secret="ab" * 32)
    content = bytearray((backup / "shard-0").read_bytes())
    content[len(content) // 2] ^= 1
    (backup / "shard-0").write_bytes(content)
    assert "shard-0 of the backup" in refusal("restore", backup, "--data", new)
    assert not any(new.iterdir())
