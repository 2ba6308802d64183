import asyncio
import json
import random

import msgspec
import pytest

import geosim
from geosim.streams.analysis.traffic import Traffic
from geosim.streams.model import calls
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service import dispatch

COMMANDS = ("preference", "localness", "distances", "impact", "similar")


@pytest.fixture
def requests(run, checkins):
    """Bid requests with coordinates or names, some dropped and some refusals, over ten days."""
    chance, lines = random.Random(1), []
    for number, (user, city, lat, lon) in enumerate(checkins):
        geo = {"lat": lat, "lon": lon, "type": 2} if number % 3 else {"city": city}
        flaw = chance.choices(
            [{}, {"lmt": 1}, {"dnt": 1}, {"connectiontype": 6}, {"ip": "10.0.0.1"}], [200, 1, 3, 3, 3]
        )
        device = {"ifa": f"device-{user}", "ip": f"73.168.14.{number % 200 + 1}", "geo": geo, **flaw[0]}
        lines.append(json.dumps({"id": "1", "imp": [{}], "ts": 1_780_000_000 + number * 140, "device": device}))
    return run.file("\n".join(lines), "requests.jsonl")


def test_a_store_and_the_file_agree(run, requests, checkin_file):
    run.text("ingest", requests, "--data", store := run.folder / "store", "--live-cities")
    limits = "--min-records", 500, "--top", 0
    for command in COMMANDS:
        assert run(command, "--data", store, *limits) == run(command, requests, *limits)
    assert run("localness", requests, *limits) != run("localness", checkin_file, *limits)
    assert run("compare", requests, "--data", store, *limits)["top_ten_overlap"] == 5


def test_few_devices_are_hidden_and_forget_covers_cities(run, checkins):
    rows = [f"{user},v,{city}" for user, city, *_ in checkins] + [f"u{user},v,Tulsa" for user in range(0, 25, 5)]
    path = run.file("\n".join(["user,venue,city", *rows]))
    with geosim.open(run.folder / "store") as store:
        store.ingest(path, wall=geosim.WallSettings(cities=True))
        assert "Tulsa, OK" in [row.city for row in store.places("Austin").preference]
        before = {row.city: row.records for row in store.places().localness}
        store.forget(["u0"])
        after = store.places("Austin", sections=True)
        assert {row.city: row.records for row in after.localness} == before | {"Austin, TX": before["Austin, TX"] - 31}
        assert after.sections
        assert b"Tulsa" not in msgspec.json.encode(after)
        with pytest.raises(GeosimError, match="cannot be under 5"):
            store.places(min_devices=4)
        on_a_loop = asyncio.run(dispatch.answer(store._engine, calls.GetPlaces("Austin", sections=True)))
        assert msgspec.json.decode(msgspec.json.encode(on_a_loop), type=calls.GetPlaces.answer) == after


def test_the_window_covers_cities(run, requests):
    run.text("ingest", requests, "--data", store := run.folder / "store", "--live-cities", "--window", "2d")
    limits = "--min-records", 1, "--min-visits", 1
    held, whole = (
        sum(row["records"] for row in run("localness", *of, *limits)) for of in (["--data", store], [requests])
    )
    assert 0.15 < held / whole < 0.25


def test_no_city_is_kept_unless_asked_for(run, requests):
    run.text("ingest", requests, "--data", store := run.folder / "store")
    with pytest.raises(GeosimError, match="--live-cities"):
        run("impact", "--data", store, "--min-visits", 1)


def test_two_workers_and_the_file_agree(run, cluster):
    requests = [request for batch in Traffic(2000, seed=3, dirty=0.1).batches() for request in batch.requests()]
    path = run.file(b"\n".join(requests).decode(errors="replace"), "requests.jsonl")
    worker, _ = (cluster.start("--live-cities") for _ in range(2))
    cluster.shared_among(2)
    cluster.publish("requests", requests)
    cluster.settled()
    limits = "--min-visits", 3, "--min-records", 100, "--top", 0
    for command in COMMANDS:
        assert run(command, "--url", worker.url, *limits) == run(command, path, *limits)
    assert len(run("impact", path, *limits)) > 1
    with pytest.raises(GeosimError, match="cannot be under 5"):
        run("impact", "--url", worker.url, "--min-devices", 1)
