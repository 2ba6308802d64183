"""What only a cluster can get wrong about campaigns and erasures. One cluster serves all the checks."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import Cluster, until
from tests.naive import key

IFA = "6513270e-269e-4d37-b2a7-4de452e6b438"
HOME = ["ann", "bo", "cy", "u-12345"]


@pytest.fixture(scope="module")
def pair(kafka, tmp_path_factory):
    with Cluster(kafka, tmp_path_factory.mktemp("pair")) as cluster:
        for _ in range(2):
            cluster.start("--partitions", 2, "--standbys", 0)
        cluster.shared_among(2)
        cluster.publish("requests", [{"device_id": device, "place": "home"} for device in HOME])
        cluster.settled()
        yield cluster


def members(cluster, campaign):
    cluster.settled()
    return {one["device"] for one in cluster.latest("audience").values() if one and one["campaign"] == campaign}


def test_neither_seeds_nor_the_excluded_are_published_as_members(pair):
    client = pair.workers[0].client
    client.seed("Q1/Q2 promo", ["ann", "bo"], metric="count")
    assert members(pair, "Q1/Q2 promo") == {key("cy"), key("u-12345")}
    client.seed("Q1/Q2 promo", exclude=["cy"])
    assert members(pair, "Q1/Q2 promo") == {key("u-12345")}
    pair.workers[1].client.undo("Q1/Q2 promo")
    assert members(pair, "Q1/Q2 promo") == {key("cy"), key("u-12345")}


def test_a_seeds_record_with_its_fields_swapped_is_rejected(pair):
    pair.seed("shoes", ["ann"])
    pair.settled()
    for name, device in (IFA, "hats"), ("u-12345", "hats"), ("u-67890", "shoes"), ("spring2027", "bo"):
        pair.seed(name, [device])
    pair.settled()
    names = {one.campaign for one in pair.workers[0].client.campaigns()}
    assert names - {"Q1/Q2 promo"} == {"shoes", "spring2027"}
    assert len(pair.records("rejects")) == 3


def test_edits_at_once_through_both_workers_are_all_kept(pair):
    def add_rule(number):
        pair.workers[number % 2].client.seed("rules", [f"d{number}"], places=[f"place{number}"])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(add_rule, range(8)))
    pair.settled()
    report = pair.workers[0].client.show("rules")
    assert (len(report.plan.places), report.listed_seeds, report.version) == (8, 8, 8)


def test_a_rule_that_outgrows_the_link_limit_is_paused_until_it_fits(pair):
    worker = pair.workers[0]
    worker.client.seed("fans", places=["stadium"], top=0, metric="count", include_seeds=True)
    pair.publish("requests", [{"device_id": f"fan{number}", "place": "stadium"} for number in range(6000)])
    [notice] = pair.settled()["notices"]
    assert "fans has outgrown the limit" in notice
    assert not members(pair, "fans")
    until(lambda: notice in worker.log.read_text(), "the line in the log")
    worker.client.seed("fans", top=1)
    assert (len(members(pair, "fans")), pair.settled()["notices"]) == (6000, [])


def test_an_erasure_goes_ahead_while_a_shard_is_away(pair):
    pair.workers[1].stop(signal.SIGKILL)
    client = pair.workers[0].client
    receipt = client.forget(["cy"])
    assert (receipt.erased, receipt.found, "unknown" in receipt.notes[0]) == (1, None, True)
    pair.settled()
    held = client.export("cy")
    assert (held.forgotten, held.locations) == (True, [])
