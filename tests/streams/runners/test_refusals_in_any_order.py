"""Seeded histories with refusals, shuffled and split at random, against dictionaries."""

import itertools
import json
import random
import shutil
import time

import msgspec
import pytest

import geosim
from geosim.streams.analysis.studies import data
from geosim.streams.files.source import FileOptions, open_sources
from geosim.streams.model.campaign_answers import Member
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.service.exporting import resolve
from geosim.streams.store import shards
from geosim.streams.wall.keys.hashing import Secret
from tests.cluster import command, event
from tests.naive import SECRET, SLOT_MS, Network, key

DEVICES = [f"device-{number}" for number in range(60)]


def history(chance):
    """Events in no order, in parts of any size, and the network that they make."""
    first = time.time_ns() // 10**6 // SLOT_MS - 100

    def draw(devices):
        return chance.choice(devices), f"place-{chance.randrange(25)}", first + chance.randrange(90), 1

    sightings, refusals = [draw(DEVICES) for _ in range(400)], [draw(DEVICES[:40]) for _ in range(70)]
    refused = {device: slot for device, _, slot, _ in sorted(refusals, key=lambda one: one[2])}
    events = [
        event(device, place, ts=slot * SLOT_MS + chance.randrange(SLOT_MS), lmt=lmt)
        for lmt, some in enumerate([sightings, refusals])
        for device, place, slot, _ in some
    ]
    chance.shuffle(events)
    if chance.random() < 0.5:
        events.sort(key=lambda one: -one["ts"])
    cuts = sorted({0, len(events), *chance.sample(range(len(events)), chance.randint(2, 6))})
    parts = [events[start:end] for start, end in itertools.pairwise(cuts)]
    return parts, Network(one for one in sightings if one[2] > refused.get(one[0], 0))


def saved(path, events):
    path.write_text("\n".join(map(json.dumps, events)))
    return path


def check(client, truth):
    status = msgspec.to_builtins(client.status())
    assert {name: status[name] for name in truth.totals} == truth.totals
    lists = msgspec.to_builtins(client.neighbours_of(DEVICES, metric="cosine_w", top=0))
    for device, listed in zip(DEVICES, lists, strict=True):
        truth.check(listed, device, "cosine_w", top=0)


@pytest.mark.parametrize("seed", range(8))
def test_a_store(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(shards, "MEMORY_ROWS", 50)
    parts, truth = history(random.Random(seed))
    for number, part in enumerate(parts):
        with geosim.open(tmp_path / "store", secret=SECRET, window=("all", "10d")[seed % 2]) as store:
            store.ingest(saved(tmp_path / f"{number}.jsonl", part))
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        check(store, truth)


def test_a_cluster_with_a_backfill_after_going_live_and_then_a_lost_disk(cluster, tmp_path):
    (*live, backfill), truth = history(random.Random(11))
    worker = cluster.start("--partitions", 4)
    cluster.settled()
    worker.client.seed("c", DEVICES[::3], metric="count_w")
    for part in live:
        cluster.publish("requests", part)
        cluster.settled()
    assert worker.stop() == 0  # Refusals must outlast a restart.
    command("ingest", saved(tmp_path / "old.jsonl", backfill), "--broker", cluster.broker, "--prefix", cluster.prefix)
    for _ in range(2):
        worker.start()
        cluster.settled()
        check(worker.client, truth)
        cluster.check_updates(truth, {"c": [DEVICES[::3]]})
        worker.stop()
        shutil.rmtree(worker.data)


def test_a_refusal_with_nothing_to_erase_stays_in_its_shard_for_the_window(tmp_path):
    def files_with(device):
        stored = bytes.fromhex(key(device))[::-1]
        return {path.parent.name for path in tmp_path.glob("store/*/*") if stored in path.read_bytes()}

    now = time.time_ns() // 10**6
    with geosim.open(tmp_path / "store", secret=SECRET, window="1d") as store:
        then = now - 30 * SLOT_MS
        store.ingest(saved(tmp_path / "a", [event("shy", "home", ts=then, lmt=1), event("other", "home", ts=then)]))
        assert files_with("shy") == {"shard-0"}
        assert not store._engine.control.erasures.retracted
        assert store.export("shy").last_refusal == then // SLOT_MS * SLOT_MS
        store.ingest(saved(tmp_path / "b", [event("other", "home", ts=now)]))
        assert not files_with("shy")


def test_studies_and_resolved_exports_apply_the_same_rule(tmp_path):
    parts, truth = history(random.Random(3))
    files = [saved(tmp_path / f"{number}.jsonl", part) for number, part in enumerate(parts)]
    studied = data.from_files(open_sources(files, FileOptions()), WallSettings(), Secret(SECRET), {})
    assert studied.visits.count.sum() == truth.totals["visits"]

    members = [Member(key(device), 1.0) for device in DEVICES]
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        resolved, refused = resolve(store, members, list(map(str, files)), FileOptions(), WallSettings(), 0)
    assert {one.device for one in resolved} == {device for device, *_ in truth.sightings}
    assert refused == len(DEVICES) - len(resolved) > 0
