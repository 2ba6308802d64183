"""Commands with the same --data, side by side."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import geosim
from tests.cluster import environment, until
from tests.logs import csv, json_lines, rows
from tests.naive import SECRET, key
from tests.rigged import RIGGED
from tests.served import served


@contextmanager
def loading(source, data):
    """A load with frequent checkpoints and merges, which must end well."""
    env = environment(GEOSIM_SECRET=SECRET, RIG_SMALL="1")
    with subprocess.Popen([*RIGGED, "ingest", source, "--data", data], env=env, stdin=subprocess.PIPE) as process:
        yield process
    assert process.returncode == 0


def test_queries_campaigns_and_erasures_go_on_during_a_load(store, tmp_path):
    with loading("-", tmp_path / "store") as load:
        load.stdin.write(json_lines(rows(0, 70_000)))
        load.stdin.flush()
        until(lambda: store.status().devices, "a checkpoint")
        assert store.seed("shoes", ["d0", "d1"], metric="count").seen == 2
        assert "when the running load ends" in store.forget(["d2", "d70001"]).notes[1]
        assert store.export("d2").locations == []
        load.stdin.write(json_lines(rows(70_000, 70_010)))
    status = store.status()
    assert (status.read, status.devices, status.seeds, status.dropped) == (70_010, 70_008, 2, {"forgotten": 1})
    erased = bytes.fromhex(key("d2"))[::-1]
    assert not any(erased in file.read_bytes() for file in (tmp_path / "store" / "shard-0").iterdir())


def test_every_answer_during_two_loads_is_of_a_whole_checkpoint(store, tmp_path):
    for name, start in ("a", 0), ("b", 25_000):
        (tmp_path / name).write_bytes(csv(rows(start, start + 25_000)))
    seen = [0]
    with loading(tmp_path / "a", tmp_path / "store") as first, loading(tmp_path / "b", tmp_path / "store") as second:
        while first.poll() is None or second.poll() is None:
            status = store.status()
            assert status.accepted == status.devices == status.locations == status.visits >= seen[-1]
            seen.append(status.visits)
    assert store.status().visits == 50_000


def test_changes_made_at_once_are_all_kept_even_in_a_store_that_is_new(tmp_path, monkeypatch):
    monkeypatch.delenv("GEOSIM_SECRET", raising=False)
    changes = [{"top": 3}, {"metric": "cosine"}, {"timing": "day"}, {"min_strength": 0.25}]

    def change(number):
        with geosim.open(tmp_path) as store:
            store.seed("shoes", [f"d{number}"], **changes[number])
            return store.key("d0")

    with ThreadPoolExecutor(len(changes)) as threads:
        assert len(set(threads.map(change, range(len(changes))))) == 1
    with geosim.open(tmp_path) as store:
        [campaign] = store.campaigns()
    assert campaign.listed_seeds == 4
    assert all(getattr(campaign.plan, name) == value for change in changes for name, value in change.items())


def test_serve_sees_what_other_commands_store_and_they_see_its_changes(store, tmp_path):
    with served(tmp_path, "serve", "--data", tmp_path / "store") as server:
        remote = geosim.connect(server.url)
        assert remote.status().devices == 0
        (tmp_path / "log").write_text("user,venue\nann,home\nbo,home\ncy,gym\n")
        store.ingest(tmp_path / "log")
        assert [one.device for one in remote.neighbours("ann", "count").neighbours] == [key("bo")]
        store.seed("shoes", ["ann"])
        assert [one.campaign for one in remote.campaigns()] == ["shoes"]
        assert "gone from the store's files" in remote.forget(["bo"]).notes[1]
        assert (store.neighbours("ann").neighbours, store.status().devices) == ([], 2)
