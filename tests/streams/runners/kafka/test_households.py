import json
import signal

import pytest

import geosim
from geosim.streams.wall.keys.hashing import Secret
from tests.cluster import answer, command, event, until
from tests.naive import SECRET, frame, key


def request(device, **fields):
    return json.dumps({"id": "1", "device": {"ifa": device, **fields}}).encode()


def test_workers_keep_the_topic_the_api_and_a_matcher_current(cluster):
    tv, phone, guest, neighbour = (f"6513270e-269e-4d37-b2a7-4de452e6b43{digit}" for digit in range(4))
    others = [f"other{number}" for number in range(30)]
    first = cluster.start("--households", "--partitions", 4)
    cluster.settled()
    second = cluster.start()  # It takes the cluster's setting.
    cluster.shared_among(2)

    def ids_of(*devices):
        cluster.settled()
        return [member.household for member in first.client.households(devices)]

    cluster.publish("requests", [event(tv, "home"), event(neighbour, "next door")])
    cluster.publish("requests", [event(device, f"home{number // 3}") for number, device in enumerate(others)])
    home, next_door = ids_of(tv, neighbour)
    cluster.publish("requests", [event(phone, "cafe")])
    [alone] = ids_of(phone)
    assert len({home, next_door, alone, *ids_of(*others)}) == 13

    with geosim.Matcher(
        cluster.broker, Secret(SECRET).device_secret.hex(), prefix=cluster.prefix, households=True
    ) as matcher:
        cluster.publish("requests", [event(phone, "home"), event(guest, "home")])
        assert ids_of(tv, phone, guest) == [home] * 3
        events = {(one.event, one.previous, one.household) for one in second.client.household_events()}
        assert ("merge", alone, home) in events
        until(lambda: matcher.household(request(phone)) == matcher.household_id(guest) == home, "the matcher")
        assert matcher.household(request(phone, lmt=1)) is None
        assert second.client.export(phone).household == home
        assert second.client.explain_household(phone).members == sorted(map(key, [tv, phone, guest]))

        first.client.forget([tv])
        assert second.client.households([tv])[0].household is None
        until(lambda: matcher.household_id(tv) is None, "the tombstone")

    cluster.settled()
    published = cluster.latest("households")
    assert published.pop(key(tv)) is None
    listed = answer("households", "--url", second.url)
    assert listed == [{name: published[device][name] for name in listed[0]} for device in sorted(published)]

    written = len(cluster.records("households"))
    second.stop()
    first.stop(signal.SIGKILL)
    first.start()
    assert ids_of(phone, neighbour) == [home, next_door]
    assert len(cluster.records("households")) == written


def test_workers_without_the_setting_say_so_and_make_no_topic(cluster):
    worker = cluster.start("--partitions", 1)
    cluster.settled()
    with pytest.raises(geosim.GeosimError, match="start them with --households"):
        worker.client.households()
    assert worker.client.export("anyone").household is None
    assert cluster.topic("households") not in cluster.admin.list_topics(timeout=30).topics


def test_ids_outlast_a_restore_into_a_cluster_and_back_into_a_store(cluster, tmp_path):
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        for devices in ["a", "x"], ["b", "y"]:  # A fresh grouping would give these two pairs other ids.
            store.ingest(frame([(device, place, 240_000, 1) for device, place in zip(devices, "hk", strict=True)]))
            members = store.households()
    broker = "--broker", cluster.broker, "--prefix", cluster.prefix
    command("backup", tmp_path / "first", "--data", tmp_path / "store")
    command("restore", tmp_path / "first", *broker, "--partitions", 2)
    worker = cluster.start()
    cluster.settled()
    assert worker.client.households() == members
    command("backup", tmp_path / "second", *broker)
    command("restore", tmp_path / "second", "--data", tmp_path / "restored")
    with geosim.open(tmp_path / "restored", secret=SECRET) as store:
        assert store.households() == members
