import json
import re
from pathlib import Path

from playwright.sync_api import expect

from tests.cluster import event
from tests.naive import key
from tests.served import ADMIN, READER, TOKENS, call, samples, total

ALERTS = Path(__file__).parents[4] / "deploy" / "prometheus" / "alerts.yaml"


def test_any_worker_shows_the_cluster_and_counts_its_own_events(cluster, page):
    first, second = (cluster.start("--partitions", 4, env=TOKENS) for _ in range(2))
    cluster.shared_among(2)
    cluster.settled()
    homes = [event(f"{kind}-{n}", f"home-{n}", exchange="rtb") for n in range(50) for kind in ("phone", "tablet")]
    # Ten records that hold a hundred events, and one that holds none.
    cluster.publish("requests", [*(homes[start : start + 10] for start in range(0, 100, 10)), b"{"])
    cluster.publish("requests", [event(f"phone-{n}", "cafe") for n in range(9)])
    cluster.seed("phones", [f"phone-{n}" for n in range(20, 30)])
    cluster.settled()

    found = samples(first.port, READER) + samples(second.port, READER)
    assert total(found, "geosim_events_total", verdict="accept") == 109
    assert total(found, "geosim_events_total", exchange="rtb") == 100
    assert total(found, "geosim_events_total", verdict="malformed") == 1
    assert total(found, "geosim_updates_total") >= 10
    gauges = "devices", "edges", "shards", "ready", "input_lag_records", "shard_lag_batches"
    assert [total(found, f"geosim_{name}") for name in gauges] == [100, 109, 4, 2, 0, 0]
    assert set(re.findall(r"geosim_\w+", ALERTS.read_text())) <= {sample.name for sample in found}

    owner = json.loads((first.data / "geosim.json").read_text())["owner"]
    assert [call(first.port, f"/internal/{owner}/vitals", {}, token=one).status for one in (READER, ADMIN)] == [
        403,
        200,
    ]

    workers = call(second.port, "/api/overview", token=READER).json["workers"]
    assert {one["worker"]: one["problem"] for one in workers} == {first.url: None, second.url: None}
    shards = [shard for one in workers for shard in one["shards"]]

    def degrees(name):
        return [sum(sum(shard[name][at : at + 1]) for shard in shards) for at in range(4)]

    assert (degrees("device_degrees"), degrees("location_degrees")) == ([91, 9, 0, 0], [0, 50, 0, 1])
    assert max(count for shard in shards for count in shard["busiest"].values()) == 9

    first.client.forget(["tablet-20"])
    cluster.seed("phones", ["phone-21"], active=False)
    cluster.settled()
    tail = {one["seed"]: one["strongest"] for one in call(second.port, "/api/updates", token=ADMIN).json}
    assert tail.keys() == {key(f"phone-{n}") for n in (20, *range(22, 30))}
    assert (tail[key("phone-20")], tail[key("phone-22")][0]["device"]) == ([], key("tablet-22"))

    page.goto(second.url)
    page.get_by_label("Token").fill(ADMIN)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#health")).to_contain_text("4 of 4 shards ready")
    expect(page.locator("#tail")).to_contain_text(key("tablet-22"))
    expect(page.get_by_role("row", name=first.url)).to_contain_text("Working")
    first.process.kill()
    expect(page.locator("#health")).to_contain_text(f"{first.url} does not answer")
    expect(page.locator("#health")).to_contain_text(re.compile("Healthy.*4 of 4 shards ready"))
