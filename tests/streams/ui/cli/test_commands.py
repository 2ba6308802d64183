import csv
import gzip
import hmac
import json

import mmh3
import pyarrow.parquet as pq
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.cluster import answer, command, refusal
from tests.naive import SLOT_MS, Network, key, town

TOWN = town(6)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    rows = "".join(f"{d},{slot * SLOT_MS // 1000},{place},{count}\n" for d, place, slot, count in TOWN)
    (folder / "checkins").write_bytes(gzip.compress(f"user,ts,venue,count\n{rows}".encode()))
    (folder / "seeds").write_text("\n".join(f"d{number}" for number in range(0, 300, 3)))
    data = "--data", folder / "store"
    command("ingest", folder / "checkins", *data)
    command("campaign", "seed", "c", folder / "seeds", "--metric", "count_w", *data)
    return data


def test_neighbours_as_json_and_as_a_table(data):
    lists = answer("neighbours", "d5", "nobody", "--metric", "cosine_w", "--top", 0, *data)
    Network(TOWN).check(lists[0], "d5", "cosine_w", top=0)
    assert lists[1] == {"device": key("nobody"), "metric": "cosine_w", "tied": 0, "neighbours": []}
    best = answer("neighbours", "d5", *data)[0]["neighbours"][0]
    assert f"{best['device']}    {best['strength']:.4f}" in command("neighbours", key("d5"), "--keys", *data).stdout
    assert f"{best['strength']:.4f} by match" in command("explain", "d5", best["device"], *data).stdout


def test_the_published_key_recipe():
    secret, ifa = bytes(range(32)), "6513270e-269e-4d37-b2a7-4de452e6b438"
    cipher = Cipher(algorithms.AES(hmac.digest(secret, b"geosim device", "sha256")), modes.ECB())
    expected = cipher.encryptor().update(mmh3.hash_bytes(ifa))[:8].hex()
    assert expected == "686175d2ef34fdef"
    assert command("key", ifa.upper(), ifa.replace("-", ""), secret=secret.hex()).stdout.split() == [expected] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["neighbours", "d1", "--metric", "best"], "metric must be one of"),
        (["neighbours", "null"], "no usable device id"),
        (["neighbours", "d1", "--top", "many"], "--top"),
        (["ingest", "missing.csv"], "missing.csv"),
        (["campaign", "show", "other"], "no such campaign"),
        (["audience", "c", "--out", "a.xlsx"], ".csv or .parquet"),
        (["status", "--url", "localhost:1"], "either --data or --url"),
    ],
)
def test_a_mistake_gets_one_sentence(data, arguments, cause):
    done = command(*arguments, *data, check=False)
    assert (bool(done.returncode), done.stdout, done.stderr.count("\n")) == (True, "", 1)
    assert cause in done.stderr


def test_a_query_makes_no_store(tmp_path):
    assert "no store" in refusal("status", "--data", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_a_list_that_matches_nothing_is_kept_but_exits_non_zero(data):
    done = command("campaign", "seed", "early", "-", "--json", *data, input="x1\nx2\n{{id}}\nx1\n", check=False)
    receipt = json.loads(done.stdout)
    assert (done.returncode, receipt["invalid_lines"], receipt["duplicate"], receipt["seeds"]) == (1, [3], 1, 2)


def test_a_command_with_no_receipt_for_its_list_warns_of_invalid_lines(data, tmp_path):
    (tmp_path / "list").write_text("Last week\nd0\n")
    assert "the first being line 1" in command("campaign", "show", "c", "--targeted", tmp_path / "list", *data).stderr


def test_an_audience_as_csv_and_parquet(data, tmp_path):
    members = answer("audience", "c", *data)
    for name in "a.csv", "a.parquet":
        command("audience", "c", "--out", tmp_path / name, *data)
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [row | {"strength": float(row["strength"]), "kind": row["kind"] or None} for row in rows] == members
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == members


def test_resolving_uses_logs_and_lists_honours_refusals_and_stores_nothing(data, tmp_path):
    members = {one["device"] for one in answer("audience", "c", *data)}
    known = [device for device in (f"d{number}" for number in range(300)) if key(device) in members]
    (listed := tmp_path / "ids.txt").write_text("\n".join(["outsider", *known[:150]]))
    (log := tmp_path / "log.csv").write_text(f"maid,lmt,coppa\n{known[0]},1,0\n{known[150]},0,0\n{known[151]},0,1\n")
    before = answer("status", *data)
    done = command("audience", "c", "--resolve", listed, log, "--json", *data)
    assert {json.loads(line)["device"] for line in done.stdout.splitlines()} == set(known[1:151])
    assert f"150 of them ({150 / len(members):.1%}) were resolved to ids; 2 more" in done.stderr
    assert answer("status", *data) == before
    assert "an export needs 100" in refusal("audience", "c", "--resolve", log, *data)
