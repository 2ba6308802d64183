"""Seeded damage to requests never crashes the wall, never shows, and never depends on the batch."""

import copy
import json
import random
from pathlib import Path

import pytest

HERE = Path(__file__).parent
REQUESTS = [json.loads(line)["request"] for line in (HERE / "wall-cases.jsonl").read_text().splitlines()]
STRINGS = [json.loads(line) for line in (HERE / "iab-strings.jsonl").read_text().splitlines()]
ODD = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    -1,
    7,
    2**70,
    1e308,
    "",
    " ",
    "nan",
    "-inf",
    "\0",
    "é",
    "1" * 36,
    [],
    [0],
    [False],
    {},
]
ODD += [[[]], {"ext": {}}, "73.1.2.3", "::", "2026-01-01", "9999-12-31T23:59:59-23:00", "0001-01-01", 40.5]
KEYS = "ts exchange test request context device_id ip ipv6 place lat lon count lmt gdpr gpp gpp_sid consent ext geo"
KEYS += " ifa ifv ifa_type dpidmd5 id buyeruid eids user device regs connectiontype country date time"
SETTINGS = [{}, {"location": "cell", "sensitive_places": ("40.5,40.5,100",), "timezone": "Asia/Tokyo"}]


def objects_in(value):
    return [value, *(inner for item in value.values() for inner in objects_in(item))] if type(value) is dict else []


def mangled(rng, gate):
    event = copy.deepcopy(rng.choice([rng.choice(REQUESTS), gate.flat()]))
    for _ in range(rng.randrange(4)):
        part = rng.choice(objects_in(event))
        part[rng.choice([*part, *KEYS.split()])] = copy.deepcopy(rng.choice(ODD))
    data = bytearray(json.dumps(event).encode())
    for _ in range(rng.choice([0, 0, 1, 3])):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choice([rng.randbytes(1), b"\n", b'"', b"[", b"\\ud800", b"0"])
    return bytes(data)


def rows(sightings):
    names = [sightings.exchanges[at] for at in sightings.exchange]
    columns = [getattr(sightings, name) for name in ("verdict", "refusal", "device", "location", "slot", "count")]
    return list(zip(*(column.tolist() for column in columns), names, strict=True))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_a_records_result_is_the_same_in_any_batch(gate, seed, caplog, capfd):
    rng, settings = random.Random(seed), SETTINGS[seed % 2]
    records = [mangled(rng, gate) for _ in range(700)]
    with caplog.at_level(0):
        together = gate.send(*records, **settings)
        alone = [row for record in records for row in rows(gate.send(record, **settings))]
    assert rows(together) == alone
    assert set(together.offset.tolist()) == set(range(len(records)))
    assert len(set(together.verdict.tolist())) >= 5
    assert "73.1.2.3" not in together.exchanges
    assert not caplog.records
    assert capfd.readouterr() == ("", "")


def test_a_mangled_consent_string_is_read_or_refused(gate):
    rng = random.Random(0)
    events = []
    for case in rng.choices(STRINGS, k=5000):
        given = list(rng.choice(case["full"]))
        at = rng.randrange(len(given))
        given[at : at + rng.choice([0, 1, 1, 999])] = rng.choice("AZz_-~.=é \0")
        events.append(
            gate.flat(gpp="".join(given)) if case["signal"] == "gpp" else gate.flat(gdpr=1, consent="".join(given))
        )
    assert set(gate.verdicts(*events)) == {"accept", "opt_out"}


def test_cutting_a_refusing_string_short_never_makes_it_consent(gate):
    refusing = [text for case in STRINGS if case["signal"] == "consent" for text in case["none"]]
    events = [gate.flat(gdpr=1, consent=text[:end]) for text in refusing for end in range(len(text))]
    assert set(gate.verdicts(events)) == {"opt_out"}
