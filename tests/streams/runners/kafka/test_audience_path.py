import json
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import geosim
from geosim.streams.analysis.traffic import Traffic
from tests.broker import free_port
from tests.cluster import answer, command, environment, sightings, until
from tests.naive import Network, key

BIDDER = Path(__file__).parents[4] / "docs" / "examples" / "bidder.py"


def bid(port, request, path="/bid"):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", request) as response:
        return response.status, response.read()
    return None


def test_from_a_list_to_a_bidder_and_back_to_tombstones(cluster, tmp_path):
    traffic = Traffic(2000, seed=3)
    [batch] = traffic.batches()
    requests, truth = dict(zip(batch.device, batch.requests(), strict=True)), Network(sightings(batch))
    url = [cluster.start(), cluster.start()][1].url
    cluster.shared_among(2)
    cluster.publish("requests", batch.requests())
    cluster.settled()

    def listing(name, ids):
        (tmp_path / name).write_text("IDFA\n" + "\n".join(ids).upper())
        return tmp_path / name

    def expected(seeds):
        strongest = {}
        for device, strength, _ in (one for seed in seeds for one in truth.ranked(seed)[:10]):
            strongest[device] = max(strength, strongest.get(device, 0))
        return {device: strength for device, strength in strongest.items() if device not in seeds}

    def published():
        cluster.settled()
        return {one["device"] for name, one in cluster.latest("audience").items() if one and name.startswith("shoes/")}

    seeds = traffic.device_ids(200)
    members = expected(seeds)
    [receipt] = answer(
        "campaign", "seed", "shoes", listing("seeds.csv", seeds), "--metric", "count_w", "--url", url, secret=None
    )
    assert (receipt["seen"], receipt["audience"]) == (200, len(members))
    assert published() == set(map(key, members)) == {one["device"] for one in answer("audience", "shoes", "--url", url)}
    cluster.check_updates(truth, {"shoes": [seeds]})

    device_secret = command("device-secret").stdout.strip()
    with geosim.Matcher(cluster.broker, device_secret, prefix=cluster.prefix) as matcher:
        assert {device for device, request in requests.items() if matcher.match(request) == ["shoes"]} == members.keys()
        member = next(device for device in expected(seeds[100:]) if device not in seeds)
        refusing = json.loads(requests[member])
        refusing["device"]["lmt"] = 1
        assert matcher.match(json.dumps(refusing).encode()) == matcher.match(b"{") == []

        port = free_port()
        example = [sys.executable, BIDDER, cluster.broker, "--prefix", cluster.prefix, "--port", str(port)]
        with subprocess.Popen(example, env=environment(GEOSIM_DEVICE_SECRET=device_secret)) as bidder:
            try:
                status, body = until(lambda: bid(port, requests[member]), "the bidder")
                assert (status, json.loads(body)["seatbid"][0]["bid"][0]["cid"]) == (200, "shoes")
                assert bid(port, requests[next(iter(requests.keys() - members.keys()))])[0] == 204
            finally:
                bidder.terminate()

        command("campaign", "unseed", "shoes", listing("gone.csv", seeds[:100]), "--url", url)
        assert published() == set(map(key, expected(seeds[100:])))
        assert all(cluster.latest("neighbours")[f"shoes/{key(seed)}"] is None for seed in seeds[:3])

        [receipt] = answer("forget", member, seeds[100], "--url", url)
        assert [one["found"] for one in receipt["devices"]] == [True, True]
        truth = Network(one for one in sightings(batch) if one[0] not in (member, seeds[100]))
        assert published() == set(map(key, expected(seeds[101:])))
        assert cluster.latest("audience")[f"shoes/{key(member)}"] is None
        cluster.check_updates(truth, {"shoes": [seeds[101:]]})
        until(lambda: not matcher.match(requests[member]), "the matcher to drop the member")

        [held] = answer("campaign", "holdout", "shoes", "--share", 0.5, "--url", url)
        assert held["holdout"]["pairs"] == 49
        assert published() == {one["device"] for one in answer("audience", "shoes", "--url", url, "--min-size", 1)}
        assert 0 < len(published()) < len(expected(seeds[101:]))

        command("campaign", "delete", "shoes", "--url", url)
        assert not published()
        assert not any(cluster.latest("neighbours").values())
        until(lambda: not len(matcher), "the matcher to empty")


def test_a_rule_keeps_finding_seeds_and_an_expired_campaign_goes(cluster):
    worker = cluster.start()
    cluster.settled()
    worker.client.seed("readers", publishers=["News.Example"], include_seeds=True)
    worker.client.seed("diners", places=["cafe"])
    visits = [("reader", "home", "news.example"), ("partner", "home", "other.example"), ("diner", "cafe", None)]
    cluster.publish("requests", [{"device_id": d, "place": p, "publisher": site} for d, p, site in visits])
    cluster.settled()
    members = {name for name, member in cluster.latest("audience").items() if member}
    assert members == {f"readers/{key('reader')}", f"readers/{key('partner')}"}
    worker.client.seed("diners", expires="1d")
    cluster.settled()
    assert cluster.latest("neighbours")[f"diners/{key('diner')}"]

    worker.client.seed("diners", expires=str(int(time.time()) + 3))
    until(lambda: cluster.latest("neighbours")[f"diners/{key('diner')}"] is None, "the campaign to expire")


def test_the_example_bidder_finds_a_member_known_only_by_its_exchanges_user_id(cluster):
    def request(**more):
        return json.dumps({"id": "1", "imp": [{"id": "1"}], "device": {"ip": "73.168.14.20"}} | more).encode()

    worker = cluster.start()
    cluster.publish("requests", [request(user={"id": name}, exchange="alpha") for name in ("seed", "member")])
    cluster.settled()
    worker.client.seed("shoes", ["userid:alpha:seed"], metric="count")
    cluster.settled()
    port, secret = free_port(), command("device-secret").stdout.strip()
    example = [sys.executable, BIDDER, cluster.broker, "--prefix", cluster.prefix, "--port", str(port)]
    with subprocess.Popen(example, env=environment(GEOSIM_DEVICE_SECRET=secret)) as bidder:
        try:
            assert until(lambda: bid(port, request(user={"id": "member"}), "/bid/alpha"), "the bidder")[0] == 200
            assert bid(port, request(user={"id": "member"}), "/bid/beta")[0] == 204
        finally:
            bidder.terminate()
