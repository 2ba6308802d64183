"""wall-cases.jsonl holds made-up requests with one quirk each, and their model-labelled verdicts."""

import json
from pathlib import Path

import pytest

CASES = list(map(json.loads, Path(__file__).with_name("wall-cases.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_quirk_gets_its_verdict(gate, case):
    expect = case["expect"]
    assert gate.verdict(case["request"]) == expect.get("reason", "accept")
    if expect["outcome"] == "accept":
        sightings = gate.send(case["request"])
        assert sightings.device[0] == gate.device_key(expect["device"])
        assert sightings.location[0] == gate.location_key(expect["ip"])


def test_the_verdicts_hold_in_one_batch_and_in_one_record(gate):
    requests = [case["request"] for case in CASES]
    expected = [case["expect"].get("reason", "accept") for case in CASES]
    assert gate.verdicts(*requests) == expected
    assert gate.verdicts(requests) == expected
