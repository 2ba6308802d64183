"""The column forms of hashing and of reading addresses give what the libraries give for each value."""

import random
import socket

import mmh3

from geosim.streams.model.sightings import Verdict
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.keys.digests import digests
from geosim.streams.wall.rules import addresses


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
