"""iab-strings.jsonl was written by the IAB's npm libraries (@iabgpp/cmpapi 3.2.0, @iabtechlabtcf/core 1.5.22). Each
field of each US section is set in turn. A string is listed under the permission that follows from its fields as
those libraries see them, for vendor 777."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.reading.consent_strings import ConsentStrings
from geosim.streams.wall.rules.consent import findings
from geosim.streams.wall.rules.privacy import Permission, permission

CASES = list(map(json.loads, Path(__file__).with_name("iab-strings.jsonl").read_text().splitlines()))


@pytest.fixture(scope="module")
def compiled():
    strings = ConsentStrings(777)
    strings.compile()
    return strings


def read_every_way(compiled, texts, is_gpp):
    """The findings of each string, on which plain Python and both forms of compiled code must agree."""
    found = [ConsentStrings(777).read(text, is_gpp) for text in texts]
    assert [compiled.read(text, is_gpp) for text in texts] == found
    assert compiled.read_column(Texts.of(texts), is_gpp, np.zeros(len(texts), np.int64)).tolist() == found
    return found


def listed(case):
    return {text: allowed for allowed in Permission for text in case.get(allowed.name.lower(), ())}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_readers_agree_with_the_iab_libraries(compiled, case):
    expected, is_gpp = listed(case), case["signal"] == "gpp"
    found = read_every_way(compiled, list(expected), is_gpp)
    assert dict(zip(expected, map(permission, found), strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DBABEYA~YBABYA.BVWg", Permission.FULL),
        ("DBABEYA~YBAA.AhWg", Permission.FULL),  # MspaVersion is 0, as it is since the fifth MSPA
        ("DBABEYA~YBABYA.BVVQ", Permission.OPTED_OUT),
        ("DBABEYA~YBABYA.BVWg.YA", Permission.OPTED_OUT),
        ("DBABEYA~YCABYA.BVWg", Permission.NONE),  # a version that is not known
        ("DBABEYA~YBABYA", Permission.NONE),
        ("DBABCYA~aBABYA.BVWg.aqo", Permission.FULL),  # Kentucky's subsection starts as GPC would
        ("DBABCYA~aBABYA.BVWg.qqk", Permission.NO_PRECISE_LOCATION),
        ("DBABCYA~aBAA.BVWk", Permission.NONE),
        ("DBABLA~HDABYA.FoAB.QA", Permission.FULL),
        ("DBABLA~HDABYA.FkAB.QA", Permission.OPTED_OUT),
        ("DBABLA~HDABYA.FoAB.YA", Permission.OPTED_OUT),
        ("DBABLA~BVQqAAAAAgAA", Permission.FULL),  # version 1, padded to the length of version 2
        ("DBABLA~BVQqAAAAQgAA", Permission.NONE),
        ("DBABLA~BVQqAAAAAEBA", Permission.NONE),  # version 1 in name only
        ("DBABBg~BVoAAA", Permission.NONE),  # cut short before its last fields
    ],
)
def test_section_headers_and_versions_are_read_as_the_specifications_say(compiled, text, expected):
    assert permission(*read_every_way(compiled, [text], is_gpp=True)) == expected


@pytest.mark.parametrize("signal", ["gpp", "consent"])
def test_damaged_strings_are_read_alike_by_python_and_by_machine_code(compiled, signal):
    rng, texts = random.Random(1), ["null", " ", "é", "C" * 9000]
    whole = [text for case in CASES if case["signal"] == signal for text in listed(case)]
    for text in rng.choices(whole, k=1500):
        at = rng.randrange(len(text))
        texts.append(text[:at] + rng.choice("A_.~= é") + text[at + rng.choice([0, 1, 5, 9999]) :])
    found = read_every_way(compiled, texts, signal == "gpp")
    assert len({permission(one | findings.GDPR_APPLIES * (signal == "consent")) for one in found}) >= 3
