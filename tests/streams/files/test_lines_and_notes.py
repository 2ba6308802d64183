import json
import random

import pytest

from geosim.scoring.slots import UNDATED
from geosim.streams.files import content, source
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules.verdicts import Rules

EVENT = '{"device_id": "a", "place": "p"}'


def verdicts(desk, text):
    return [(line, verdict) for line, verdict, *_ in desk.check(text)]


def test_a_bad_row_costs_its_own_line_alone(desk):
    text = 'Title\nuser,venue,note\na,p,"two\nlines"\n\nb\n"c,p,x\nd,p\ne,p,x,y\nf,p,"x",\n,,x\n'
    good, bad = "accept", "malformed"
    expected = [(3, good), (6, bad), (7, bad), (8, good), (9, bad), (10, good), (11, "no_device")]
    assert verdicts(desk, text) == expected


def test_a_row_cut_before_its_privacy_column_is_not_accepted(desk):
    assert verdicts(desk, "user,venue,lmt\na,p,0\nb,p") == [(2, "accept"), (3, "malformed")]


@pytest.mark.parametrize("seed", range(5))
def test_line_numbers_are_true_wherever_blocks_end(desk, seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(content, "BLOCK_BYTES", rng.randrange(100, 300))
    table, array, lines = "user,venue,note\n", "[\n", ""
    expected = {"table": [], "array": [], "lines": []}
    for n in range(300):
        gap = "\n" * (rng.random() < 0.05)
        note = rng.choice(["x"] * 9 + ['a\n"b",\n}]\\'])
        event = {"user": f"u{n}", "venue": "p", "note": note}
        table, array, lines = table + gap, array + gap, lines + gap
        for name, text in (("table", table), ("array", array), ("lines", lines)):
            expected[name].append((text.count("\n") + 1, "accept", f"u{n}", "p"))
        table += f'u{n},p,"{note.replace(chr(34), chr(34) * 2)}"\n'
        array += json.dumps(event, indent=1) + ("," if n < 299 else "]")
        lines += json.dumps(event) + "\n"
    assert {"table": desk.check(table), "array": desk.check(array), "lines": desk.check(lines)} == expected


@pytest.mark.parametrize("broken", ["{", "[{", '{"device_id": "', "title"])
def test_a_broken_first_line_of_json_costs_no_other(desk, broken):
    assert verdicts(desk, f"{broken}\n{EVENT}\n\n{EVENT}") == [(1, "malformed"), (2, "accept"), (4, "accept")]


def test_elements_are_numbered_where_there_are_no_lines(desk):
    assert verdicts(desk, f"[{EVENT},null,{EVENT},7]") == list(enumerate(["accept", "malformed"] * 2, 1))


def test_a_line_over_the_limit_is_one_malformed_event(desk):
    huge = "x" * (19 << 20)
    assert verdicts(desk, f"{EVENT}\n{EVENT}\n{huge}\n{EVENT}")[2:] == [(3, "malformed"), (4, "accept")]
    assert verdicts(desk, f"user,venue\na,p\nb,{huge}\nc,p")[1:] == [(3, "malformed"), (4, "accept")]


def test_events_that_share_a_line_share_a_batch(desk, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 200)
    monkeypatch.setattr(source, "BATCH_EVENTS", 5)
    batches = desk.batches(desk.open("[\n" + ",\n".join([",".join([EVENT] * 20)] * 9) + "]"))
    assert len(batches) > 1
    assert sum(len(set(batch.offset.tolist())) for batch in batches) == 9


def test_undated_rows_stay_undated_unless_a_time_is_given(desk):
    for text in ("user,venue,lmt\na,p,0\nb,p,1\n", f'{EVENT}\n{{"device_id": "b", "lmt": 1}}'):
        undated = desk.open(text)
        assert undated.undated
        assert desk.load(undated).slot.tolist() == [UNDATED, desk.now // 7_200_000]
        dated = desk.open(text, time="2026-05-28T20:26:40Z")
        assert not dated.undated
        assert set(desk.load(dated).slot.tolist()) == {1_780_000_000 // 7_200}


def test_the_receipt_says_what_the_file_lacks(desk):
    def notes(text):
        desk.batches(opened := desk.open(text))
        return " ".join(opened.notes)

    lacking = notes("ifa,ip\na,73.1.2.*\nb,73.1.2.3\n")
    assert all(part in lacking for part in ("no privacy columns", "1 of 2 addresses are truncated", "no time"))
    assert "privacy" not in notes("ifa,ip,lmt\na,73.1.2.3,0\n")
    assert "privacy" in notes(EVENT)
    assert "UTF-8" in notes("user,venue\na,café\nb,p\n".encode("latin-1"))
    assert all("no events" in notes(text) for text in ("", "\n", "[]", "user,venue"))


@pytest.mark.parametrize("seed", range(3))
def test_a_mangled_file_is_read_or_refused_without_quoting_it(desk, seed):
    rng = random.Random(seed)
    events = [{"ifa": f"dev7654321{n}", "ip": f"73.99.88.{n}", "ts": f"1{n}/05/2026 10:00"} for n in range(3, 9)]
    table = "ifa,ip,ts\n" + "".join(",".join(event.values()) + "\n" for event in events)
    outcomes = set()
    for _ in range(150):
        data = bytearray(rng.choice([table, json.dumps(events, indent=1), "\n".join(map(json.dumps, events))]).encode())
        for _ in range(rng.randrange(1, 5)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 12])] = bytes([rng.choice(b'\n\r",;[]{}\\\0\xff 9')])
        try:
            lines = [line for line, *_ in desk.check(bytes(data))]
            outcomes.add(lines == sorted(lines))
        except GeosimError as error:
            outcomes.add("leak" if "7654321" in str(error) or "99.88" in str(error) else "refused")
    assert outcomes == {True, "refused"}


def test_a_file_of_ids_and_times_can_be_read_without_a_location(desk):
    opened = desk.open("user,ts,lmt\na,1780000000,0\nb,1780000001,1\n", needs_location=False)
    [judged] = opened.judged(Rules(WallSettings()), desk.now)
    assert judged.verdict.tolist() == [Verdict.NO_LOCATION, Verdict.OPT_OUT]
    assert judged.time.tolist() == [1_780_000_000_000, 1_780_000_001_000]


def test_ids_that_a_spreadsheet_formatted_get_a_note(desk):
    notes = " ".join(desk.open("user;venue\n360;7\n361.0;11,711\n").notes)
    assert "device_id on line 3 looks like a formatted number" in notes
    assert "place on line 3" in notes
    assert "formatted" not in " ".join(desk.open("user;venue\n360;11711\n").notes)
