import gzip
import resource
import signal
import subprocess

import pytest

import geosim
from tests.cluster import answer, command, environment
from tests.naive import SECRET, SLOT_MS, Network, frame, town
from tests.rigged import RIGGED

TOWN = town(5, devices=40_000)


@pytest.fixture(scope="module")
def big_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "town.jsonl"
    rows = (f'{{"device_id":"{d}","place":"{p}","ts":{slot * SLOT_MS},"count":{n}}}\n' for d, p, slot, n in TOWN)
    path.write_text("".join(rows))
    return path


@pytest.fixture(scope="module")
def totals():
    return Network(TOWN).totals


def finish_and_check(file, data, totals):
    assert 0 < answer("status", "--data", data)[0]["read"] < len(TOWN)
    [receipt], [status] = answer("ingest", file, "--data", data), answer("status", "--data", data)
    assert receipt["accepted"] == status["read"] == len(TOWN)
    assert {name: status[name] for name in totals} == totals


@pytest.mark.parametrize("point", ["mid-merge", "before-purge"])
def test_a_killed_load_is_finished_by_the_same_command(big_file, tmp_path, totals, point):
    (trigger := tmp_path / "crash").write_text(point)
    env = environment(GEOSIM_SECRET=SECRET, RIG_SMALL="1", RIG_CRASH=str(trigger))
    killed = subprocess.run([*RIGGED, "ingest", big_file, "--data", tmp_path / "store"], env=env)
    assert killed.returncode == -signal.SIGKILL
    finish_and_check(big_file, tmp_path / "store", totals)


def test_a_load_that_runs_out_of_room_says_so_and_is_finished_by_the_same_command(big_file, tmp_path, totals):
    def no_room():  # Writes fail part-way, as on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    env = environment(GEOSIM_SECRET=SECRET, RIG_SMALL="1")
    arguments = [*RIGGED, "ingest", big_file, "--data", tmp_path]
    failed = subprocess.run(arguments, env=env, preexec_fn=no_room, capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "File too large" in failed.stderr
    finish_and_check(big_file, tmp_path, totals)


def test_the_same_content_loads_once_and_only_one_way(store, tmp_path):
    text = b"user,venue,shop,ts\na,cafe,x,1700000000\nb,cafe,y,1700000000\nnull,cafe,y,1700000000\n"
    (plain := tmp_path / "a.csv").write_bytes(text)
    (zipped := tmp_path / "renamed.bin").write_bytes(gzip.compress(text))
    first, second = store.ingest(plain), store.ingest(zipped)
    assert (first.accepted, first.dropped, first.sources[0].lines) == (2, {"no_device": 1}, {"no_device": [4]})
    assert (second.accepted, second.sources[0].repeated, store.status().read) == (2, True, 3)
    with pytest.raises(geosim.GeosimError, match="another --column"):
        store.ingest(plain, columns={"place": "shop"})


def test_a_load_that_accepted_nothing_may_be_tried_another_way(store, tmp_path):
    (file := tmp_path / "a.csv").write_text("user,ip\na,73.1.2.0\nb,73.1.2.0\n")
    assert store.ingest(file).dropped == {"truncated_ip": 2}
    assert store.ingest(file, columns={"place": "ip"}).accepted == store.status().visits == 2


def test_undated_rows_count_under_any_timing_alone_and_a_window_wants_them_dated(store, tmp_path):
    rows = frame([("a", "home", None, 1), ("b", "home", None, 1), ("c", "home", 240_000, 1)])
    store.ingest(rows)
    assert [len(store.neighbours("a", timing=timing).neighbours) for timing in ("any", "day")] == [2, 0]
    with geosim.open(tmp_path / "windowed", window="10d") as windowed:
        with pytest.raises(geosim.GeosimError, match="--time"):
            windowed.ingest(rows)
        assert windowed.ingest(rows, time=str(240_000 * SLOT_MS)).accepted == 3


def test_a_file_of_nothing_but_malformed_events_is_not_consumed(store, tmp_path):
    (file := tmp_path / "a.jsonl").write_text('{"device": "text", "imp": []}\n' * 1000)
    with pytest.raises(geosim.GeosimError, match="1,000 malformed"):
        store.ingest(file)
    assert store.status().read == 0


def test_a_store_makes_a_private_secret_and_keeps_to_its_settings(tmp_path, monkeypatch):
    monkeypatch.delenv("GEOSIM_SECRET", raising=False)
    with geosim.open(tmp_path) as store:
        store.ingest(frame(town(1)))
        with pytest.raises(geosim.GeosimError, match="--location-bits is 20 here, but 64"):
            store.ingest(frame(town(2)), wall=geosim.WallSettings(location_bits=20))
        made = store.key("d1")
    assert (tmp_path / "secret").stat().st_mode & 0o777 == 0o600
    assert geosim.key("d1", (tmp_path / "secret").read_text()) == made
    assert command("key", "d1", "--data", tmp_path, secret=None).stdout == made + "\n"
    with pytest.raises(geosim.GeosimError, match="--window is 1d here, but all"):
        geosim.open(tmp_path, window="1d")
