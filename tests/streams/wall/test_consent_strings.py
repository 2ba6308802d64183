"""iab-strings.jsonl was written by the IAB's npm libraries (@iabgpp/cmpapi 3.2.0, @iabtechlabtcf/core
1.5.22). `allowed` follows from the fields as those libraries see them, for vendor 777."""

import json
from pathlib import Path

import pytest

STRINGS = list(map(json.loads, Path(__file__).with_name("iab-strings.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("case", STRINGS, ids=lambda case: case["name"])
def test_the_reader_agrees_with_the_iab_libraries(gate, case):
    if "gpp" in case:
        events = gate.request(regs={"gpp": case["gpp"]}), gate.flat(gpp=case["gpp"])
    else:
        request = gate.request(regs={"gdpr": 1}, user={"consent": case["tcf"]})
        events = request, gate.flat(gdpr=1, consent=case["tcf"])
    assert gate.verdicts(*events) == ["accept" if case["allowed"] else "opt_out"] * 2
