"""Privacy strings that permit tracking."""

import random
import string
from functools import cache

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Ints
from geosim.streams.analysis.traffic.names import Texts, texts
from geosim.streams.runtime.clock import DAY_MS

VENDOR = 777
# A string is its date and the user's choices, so there are up to DAYS times CHOICES of them.
DAYS, CHOICES = 365, 256
_USUAL_US_SIGNALS = [
    '{"coppa":0,"us_privacy":"1YNN"}',
    '{"coppa":0,"ext":{"us_privacy":"1YNY"}}',
    '{"coppa":0,"gpp":"DBABLA~CVQqAAAAAABY.QA","gpp_sid":[7]}',
    '{"coppa":0,"us_privacy":"1YNN","gpp":"DBABL~BVQqAAAAAW","gpp_sid":[7]}',
]
_ALPHABET = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"


def _bits(*fields: tuple[int, int]) -> str:
    return "".join(f"{value:0{width}b}" for value, width in fields)


def _characters(bits: str) -> str:
    return "".join(_ALPHABET[int(bits[i : i + 6].ljust(6, "0"), 2)] for i in range(0, len(bits), 6))


def _vendors(ids: set[int]) -> str:
    """A list of ranges or a bit field, whichever is shorter."""
    field = "0" + "".join("1" if vendor in ids else "0" for vendor in range(1, max(ids) + 1))
    ranges = "1" + _bits((len(ids), 12), *((vendor, 17) for vendor in sorted(ids)))
    return _bits((max(ids), 16)) + min(field, ranges, key=len)


def _choices(rng: random.Random) -> str:
    """All of a TCF string after its dates."""
    english, germany = 4 << 6 | 13, 3 << 6 | 4
    vendors = {VENDOR, *rng.sample(range(1, 1200), rng.choice((12, 40, 300, 700)))}
    platform = _bits((rng.randrange(2, 450), 12), (rng.randrange(1, 9), 12), (1, 6), (english, 12))
    policy = _bits((rng.randrange(90, 140), 12), (5, 6), (1, 1), (0, 1))
    special_features = _bits((1, 1), (rng.randrange(2), 1), (0, 10))  # The first is precise location.
    purposes = _bits((0b1111, 4), (rng.getrandbits(7), 7), (0, 13), (0b01000011111, 11), (0, 14))
    interest = set(rng.sample(sorted(vendors), 8))
    core = platform + policy + special_features + purposes
    core += _bits((germany, 12)) + _vendors(vendors) + _vendors(interest)
    core += _bits((0, 12))  # No publisher restrictions.
    disclosed = _bits((1, 3), (1200, 16), (1, 1), (1, 12), (1, 1), (1, 16), (1200, 16), (0, 7))
    return _characters(core + "0" * (-len(core) % 24)) + "." + _characters(disclosed)


@cache
def _parts(seed: int, today: int) -> tuple[Texts, Texts]:
    rng = random.Random(seed)
    deciseconds = [max(today - age, 0) * DAY_MS // 100 for age in range(DAYS)]
    dates = [_characters(_bits((2, 6), (created, 36), (created, 36))) for created in deciseconds]
    return texts(dates), texts([_choices(rng) for _ in range(CHOICES)])


def tcf_strings(chance: Chance, device: Ints, before_ms: int) -> Texts:
    """Each device's own TCF v2 string, which grants purposes 1 to 4 to VENDOR."""
    dates, choices = _parts(chance.seed, before_ms // DAY_MS)
    date, choice = chance.below("consent date", device, DAYS), chance.below("choices", device, CHOICES)
    return np.asarray(dates[date] + choices[choice])


def _national_section(number: int) -> str:
    """Version 2 of GPP's US national section. Each bit of the number consents to one kind of sensitive data."""
    notices_given, not_opted_out = [(1, 2)] * 6, [(2, 2)] * 3
    sensitive = [(2 * (number >> bit & 1), 2) for bit in range(16)]
    no_child_and_no_mspa = (0, 8), (2, 2), (0, 4)
    return _characters(_bits((2, 6), *notices_given, *not_opted_out, *sensitive, *no_child_and_no_mspa))


@cache
def us_signals(count: int) -> Texts:
    """So many values of `regs`."""
    numbers = range(min(count - len(_USUAL_US_SIGNALS), 1 << 16))
    more = [f'{{"coppa":0,"gpp":"DBABLA~{_national_section(number)}.QA","gpp_sid":[7]}}' for number in numbers]
    return texts(_USUAL_US_SIGNALS[:count] + more)
