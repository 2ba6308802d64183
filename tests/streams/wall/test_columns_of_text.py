"""The column forms of hashing and of the rules give what the libraries and the rules give for each value."""

import ipaddress
import random
import socket

import mmh3

from geosim.streams.model.sightings import Verdict
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.keys.digests import digests
from geosim.streams.wall.rules import addresses, ids
from geosim.streams.wall.rules.devices import are_usual_ids, devices
from geosim.streams.wall.rules.publishers import canonical_publisher, canonical_publishers


def test_digests_equal_mmh3s_at_every_length():
    rng = random.Random(0)
    values = [rng.randbytes(rng.randrange(90)) for _ in range(6_000)] + [b"\0" * size for size in range(90)]
    assert digests(Texts.of_bytes(values)) == b"".join(map(mmh3.mmh3_x64_128_digest, values))


def test_texts_come_back_as_they_were():
    for values in ["", "a\0", "é"], ["x" * 100, "", "\ud800"], [""], []:
        assert Texts.of(values).tolist() == values


def test_an_address_is_read_only_in_the_spelling_that_the_system_takes():
    rng = random.Random(0)
    parts = [*map(str, range(260)), "", "00", "01", "073", "1000", "1e1", "-1", "7\0", "\x007", "\0", "٣", "9" * 9]
    texts = [".".join(rng.choices(parts, k=rng.choice([3, 4, 4, 4, 4, 5]))) for _ in range(30_000)]
    canonical, verdict = addresses.locate(Texts.of(texts), addresses.Ranges(["73.0.0.0/8"]))

    def expected(text):
        try:
            return True, socket.inet_pton(socket.AF_INET, text)[0] == 73 and not text.endswith(".0")
        except (OSError, ValueError):
            return False, False

    found = zip((verdict != Verdict.NO_LOCATION).tolist(), (verdict == Verdict.EXCLUDED).tolist(), strict=True)
    assert list(found) == list(map(expected, texts))
    assert canonical.tolist() == texts


def test_an_ipv6_network_is_spelt_as_the_standard_library_spells_it():
    rng = random.Random(0)
    groups = ["0", "0", "1", "00a0", "ABC", "ffff"]
    texts = [":".join([rng.choice(["2601", "0", "a"]), *rng.choices(groups, k=7)]) for _ in range(3_000)]
    texts = [rng.choice([text, str(ipaddress.ip_address(text))]) for text in texts if not text.startswith("0:0:")]
    expected = [str(ipaddress.ip_network(f"{text}/64", strict=False)) for text in texts]
    assert addresses.locate(Texts.of(texts), None)[0].tolist() == expected


def test_shortcuts_for_usual_texts_give_what_the_rules_give():
    rng = random.Random(0)
    pieces = [*"0001aZ.,-_:/{}%E+ \0é", "www.", "WWW.", "https://", "buyeruid:", "ab" * 8, "0" * 16, "null", "N/A"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(30_000)] + sorted(ids.NO_IDS)
    column = Texts.of(texts)
    assert canonical_publishers(column).tolist() == list(map(canonical_publisher, texts))
    assert devices(column).tolist() == [ids.canonical_device(text) or "" for text in texts]
    usual = column[are_usual_ids(column)].tolist()
    assert len(usual) > 3_000
    assert all(ids.cookie_id("a", text) == f"a:{text}" and ids.place_id(text) == text for text in usual)
