import gzip
import random
import shutil
from contextlib import suppress

import pytest

import geosim
from geosim.streams.files import content, source
from geosim.streams.files.fingerprint import fingerprint
from geosim.streams.files.listing import list_files
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runtime.clock import DAY_MS, now_ms
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.service.loading import delivery, planning
from geosim.streams.store.disk.database import Database
from tests.cluster import answer
from tests.logs import TIME, csv, json_lines, rows
from tests.naive import SECRET


def counts(client):
    status = client.status()
    return status.read, status.dropped, status.devices, status.visits


@pytest.mark.parametrize("write", [json_lines, csv])
def test_a_log_cut_anywhere_counts_each_line_once(store, logs, write, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 500)
    text, chance = write(rows(0, 300)), random.Random(1)
    for size in [*sorted(chance.sample(range(200, len(text)), 12)), len(text)]:
        (logs / "log").write_bytes(text[:size])
        store.ingest(logs)
    assert counts(store) == (300, {}, 300, 300)


def test_a_half_written_line_is_malformed_until_it_is_whole(store, logs):
    text = json_lines(rows(0, 3))
    (logs / "log").write_bytes(text[:-9])
    assert store.ingest(logs).dropped == {"malformed": 1}
    assert counts(store) == (3, {"malformed": 1}, 2, 2)
    (logs / "log").write_bytes(text)
    [receipt] = store.ingest(logs).sources
    assert (receipt.resumed_at, receipt.read, counts(store)) == (3, 1, (3, {}, 3, 3))


def test_a_refusal_in_the_rest_of_a_line_that_was_taken_as_whole_still_holds(store, logs):
    text = csv([row | {"lmt": n} for n, row in enumerate(rows(0, 2))])
    (logs / "log").write_bytes(text[:-2])
    assert store.ingest(logs).accepted == 2
    (logs / "log").write_bytes(text)
    assert "half written" in " ".join(store.ingest(logs).sources[0].notes)
    assert store.status().devices == 1


def test_a_log_that_grew_and_was_rotated_is_read_from_where_it_was_left(store, logs):
    (logs / "log").write_bytes(csv(rows(0, 5)))
    store.ingest(logs)
    (logs / "log.1.gz").write_bytes(gzip.compress(csv(rows(0, 8))))
    (logs / "log").write_bytes(csv(rows(8, 10)))
    assert [(one.resumed_at, one.read) for one in store.ingest(logs).sources] == [(None, 2), (7, 3)]
    assert all(one.repeated for one in store.ingest(logs).sources)
    assert counts(store) == (10, {}, 10, 10)


def test_two_states_of_a_log_in_one_folder_count_once(store, logs):
    (logs / "a").write_bytes(csv(rows(0, 5)))
    (logs / "b").write_bytes(csv(rows(0, 8)))
    store.ingest(logs)
    assert counts(store) == (8, {}, 8, 8)


def test_two_files_that_start_alike_both_keep_their_own_lines(store, logs):
    for name, events in ("a", rows(0, 5)), ("b", rows(0, 8)), ("c", rows(0, 5) + rows(20, 22)):
        (logs / name).write_bytes(json_lines(events))
        store.ingest(logs)
    assert counts(store) == (10, {}, 10, 10)


@pytest.mark.parametrize("lines", [100, 150])
def test_an_interrupted_load_is_finished_whether_or_not_the_log_grew(store, logs, monkeypatch, lines):
    def interrupt(*_):
        run_without_loop(store._engine.write([]))
        raise KeyboardInterrupt

    monkeypatch.setattr(content, "BLOCK_BYTES", 500)
    monkeypatch.setattr(source, "BATCH_EVENTS", 10)
    monkeypatch.setattr(planning, "SETTLED_MS", 0)
    (logs / "log").write_bytes(csv(rows(0, 3))[:-9])
    store.ingest(logs)
    (logs / "log").write_bytes(csv(rows(0, 100)))
    with suppress(KeyboardInterrupt):
        store.load(list_files([logs]), source.FileOptions(), geosim.WallSettings(), interrupt)
    assert 2 < store.status().visits < 100
    if lines > 100:
        (logs / "log").write_bytes(csv(rows(0, lines)))
    store.ingest(logs)
    assert counts(store) == (lines, {}, lines, lines)


@pytest.mark.parametrize("rotation", ["replaced", "shortened"])
def test_a_log_that_is_rotated_during_a_load_is_loaded_by_the_next(store, logs, monkeypatch, rotation):
    def rotating(*arguments):
        found = fingerprint(*arguments)
        (shutil.move if rotation == "replaced" else shutil.copy)(logs / "log", logs / "log.1")
        (logs / "log").write_bytes(csv(rows(100, 250 if rotation == "replaced" else 150)))
        return found

    (logs / "log").write_bytes(csv(rows(0, 100)))
    with monkeypatch.context() as patch:
        patch.setattr(content, "BLOCK_BYTES", 500)
        patch.setattr(planning, "fingerprint", rotating)
        with pytest.raises(geosim.GeosimError, match=f"it was {rotation} while"):
            store.ingest(logs)
    store.ingest(logs)
    assert store.status().visits == store.status().devices == (250 if rotation == "replaced" else 150)


def test_a_changed_range_file_holds_for_new_lines_and_blocks_nothing(store, logs):
    for name, events in ("old", rows(0, 3)), ("growing", rows(3, 5)):
        (logs / name).write_bytes(csv(events))
    store.ingest(logs, wall=geosim.WallSettings(excluded_ranges=("9.9.9.0/24",)))
    (logs / "growing").write_bytes(csv(rows(3, 6) + rows(200, 201)))
    (logs / "new").write_bytes(csv(rows(201, 203) + rows(400, 401)))
    receipt = store.ingest(logs, wall=geosim.WallSettings(excluded_ranges=("73.168.1.0/24",)))
    assert "another --exclude-ranges" in receipt.sources[-1].notes[0]
    assert counts(store) == (10, {"excluded": 3}, 7, 7)


def test_a_file_that_has_not_changed_is_not_even_read(tmp_path, logs, monkeypatch):
    (logs / "log").write_bytes(csv(rows(0, 5)))
    with geosim.Store(Engine(tmp_path / "store", secret=SECRET, clock=lambda: now_ms() + 60_000)) as store:
        store.ingest(logs)
        (logs / "log").rename(logs / "log.1")
        store.ingest(logs)
        monkeypatch.setattr(content.Content, "_read", lambda *_: pytest.fail("It was read."))
        assert store.ingest(logs).sources[0].repeated


def test_a_daily_job_leaves_no_more_records_and_marks_than_its_window_needs(tmp_path, logs, monkeypatch):
    monkeypatch.setattr(delivery, "KEPT_SLOTS", 12)
    engine = Engine(tmp_path / "store", secret=SECRET, window="1d", clock=lambda: TIME * 1000 + (day + 1) * DAY_MS)
    (logs / "stays").write_bytes(csv(rows(100, 101)))
    with geosim.Store(engine) as store:
        for day in range(12):
            (logs / "daily").write_bytes(csv([row | {"ts": TIME + day * 86_400} for row in rows(day, day + 1)]))
            assert [one.repeated for one in store.ingest(logs).sources] == [False, day > 0]
        assert sum(source.startswith("file/") for source in engine.shards.report(0).marks) == 1
    records = Database(tmp_path / "store" / "control", read_only=True).records()
    assert sum(key.startswith(b"load/") for key, _ in records) <= 4


def test_a_log_that_grew_is_read_into_a_cluster_from_where_it_was_left(cluster, logs):
    worker, text = cluster.start("--window", "all"), json_lines(rows(0, 100))
    cluster.settled()
    for name, state in ("log", text[:990]), ("log.1.gz", gzip.compress(text)):
        (logs / name).write_bytes(state)
        [receipt] = answer("ingest", logs, "--broker", cluster.broker, "--prefix", cluster.prefix)
    cluster.settled()
    assert (receipt["sources"][1]["resumed_at"], counts(worker.client)) == (
        text[:990].count(b"\n") + 1,
        (100, {}, 100, 100),
    )
