"""The network recomputed with dictionaries, straight from its definition. It shares no code with scoring/."""

import math
import random
from collections import Counter, defaultdict
from unittest.mock import ANY

import pyarrow as pa
import pytest

from geosim.streams.wall.keys.hashing import Secret

SECRET = "5e" * 32
SLOT_MS = 7_200_000
METRICS = [
    *("count", "bool", "count_w", "freq_min", "freq_max", "freq_avg", "freq_min_w", "freq_max_w", "freq_avg_w"),
    *("cosine", "cosine_w", "jaccard", "jaccard_w", "jaccard_freq", "jaccard_freq_w"),
]
PERIODS = {
    "any": lambda slot: 0,
    "2h": lambda s: s % 12,
    "12h": lambda s: s % 12 // 6,
    "day": lambda s: s // 12,
    "slot": lambda s: s,
}

_devices = Secret(SECRET).devices


def key(device):
    return f"{int(_devices.keys([device])[0]):016x}"


def over(top, bottom):
    return top / bottom if bottom else 0.0


def strength(metric, x, y, shared, weight):
    w = weight if metric.endswith("_w") else lambda token: 1

    def total(term):
        return sum(w(token) * term(x[token], y[token]) for token in shared)

    def norm(profile):
        return math.sqrt(sum((w(token) * count) ** 2 for token, count in profile.items()))

    return {
        "bool": lambda: 1,
        "count": lambda: total(lambda a, b: 1),
        "freq_min": lambda: total(min),
        "freq_max": lambda: total(max),
        "freq_avg": lambda: total(lambda a, b: (a + b) / 2),
        "cosine": lambda: over(sum(w(t) ** 2 * x[t] * y[t] for t in shared), norm(x) * norm(y)),
        "jaccard": lambda: over(total(lambda a, b: 1), sum(map(w, x.keys() | y.keys()))),
        "jaccard_freq": lambda: over(total(min), total(max)),
    }[metric.removesuffix("_w")]()


class Network:
    """Sightings are (device, location, slot or None, count), and must all be inside the window."""

    def __init__(self, sightings, limits=(10_000, 2_000, 200)):
        self.sightings = list(sightings)
        places, visitors, hurried = defaultdict(set), defaultdict(set), defaultdict(set)
        for device, location, slot, _ in self.sightings:
            places[device].add(location)
            visitors[location].add(device)
            if slot is not None:
                hurried[device, slot].add(location)
        self.crowded = {location for location, devices in visitors.items() if len(devices) > limits[0]}
        self.over_limit = {device for device, some in places.items() if len(some) > limits[1]}
        self.over_limit |= {device for (device, _), some in hurried.items() if len(some) > limits[2]}
        self.totals = {
            "devices": len(places),
            "locations": len(visitors),
            "edges": sum(map(len, places.values())),
            "visits": sum(count for *_, count in self.sightings),
            "crowded_locations": len(self.crowded),
            "over_limit_devices": len(self.over_limit),
        }
        self._timed = {}

    def _under(self, timing):
        if timing not in self._timed:
            profiles, visitors = self._timed[timing] = defaultdict(Counter), defaultdict(set)
            for device, location, slot, count in self.sightings:
                if slot is not None or timing == "any":
                    token = location, PERIODS[timing](slot)
                    profiles[device][token] += count
                    visitors[token].add(device)
        return self._timed[timing]

    def ranked(self, device, metric="count_w", timing="any"):
        """All neighbours in order, as (raw id, strength, shared)."""
        profiles, visitors = self._under(timing)
        own, shared = profiles[device], defaultdict(list)
        for token in own if device not in self.over_limit else ():
            for other in visitors[token] if token[0] not in self.crowded else ():
                if other != device and other not in self.over_limit:
                    shared[other].append(token)

        def weight(token):
            return math.log10(self.totals["devices"] / len(visitors[token]))

        found = []
        for other, tokens in shared.items():
            value = strength(metric, own, profiles[other], tokens, weight)
            freq_min = sum(min(own[token], profiles[other][token]) for token in tokens)
            found.append((-round(value, 10), -freq_min, key(other), other, value, len(tokens)))
        return [entry[3:] for entry in sorted(found)]

    def check(self, listed, device, metric="count_w", timing="any", top=10, tolerance=1e-9):
        """Asserts that a list, as JSON has it, is this device's."""
        ranked = self.ranked(device, metric, timing)
        kept = ranked[:top] if top else ranked
        tied = sum(round(value, 10) == round(kept[-1][1], 10) for _, value, _ in ranked[len(kept) :])
        expected = [
            {
                "device": key(other),
                "strength": pytest.approx(value, rel=tolerance, abs=1e-9),
                "shared": shared,
                "kind": ANY,
            }
            for other, value, shared in kept
        ]
        assert (listed["metric"], listed["tied"], listed["neighbours"]) == (metric, tied, expected), (device, timing)


def frame(sightings, **more):
    """Sightings as a data frame to ingest."""
    devices, places, slots, counts = zip(*sightings, strict=True)
    times = pa.array([slot and slot * SLOT_MS for slot in slots], pa.int64())
    return pa.table({"device_id": devices, "place": places, "ts": times, "count": counts, **more})


def town(seed, devices=300):
    """Households of three who also go to cafes, some of which are far busier than others."""
    chance = random.Random(seed)
    return [
        (f"d{number}", place, 240_000 + chance.randrange(48), chance.randint(1, 3))
        for number in range(devices)
        for place in [
            f"home{number // 3}",
            *(f"cafe{int(chance.expovariate(20 / devices))}" for _ in range(number % 3)),
        ]
    ]
