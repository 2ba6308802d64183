"""Drives the wall as the worker does, with records."""

import json
from typing import NamedTuple

import pytest

from streams.wall.keys import Secret
from streams.wall.settings import WallSettings
from streams.wall.sightings import Verdict
from streams.wall.wall import Wall


class Record(NamedTuple):
    offset: int
    timestamp: int
    value: bytes | None
    headers: list


class Gate:
    secret = Secret("ab" * 32)
    now = 1_790_000_000_000
    ifa = "6513270e-269e-4d37-b2a7-4de452e6b438"
    ip = "73.168.14.20"

    def request(self, device=None, **fields):
        return {
            "id": "1",
            "imp": [{}],
            "device": {"ifa": self.ifa, "ip": self.ip, **(device or {})},
            **fields,
        }

    def flat(self, **fields):
        return {"device_id": self.ifa, "ip": self.ip, **fields}

    def send(self, *events, headers=(), sender="", **settings):
        values = [e if e is None or isinstance(e, bytes) else json.dumps(e).encode() for e in events]
        records = [Record(at, self.now, value, list(headers)) for at, value in enumerate(values)]
        return Wall(self.secret, WallSettings(**{"tcf_vendor": 777, **settings})).records(records, sender)

    def verdicts(self, *events, **settings):
        return [Verdict(code).label for code in self.send(*events, **settings).verdict]

    def verdict(self, event, **settings):
        [verdict] = self.verdicts(event, **settings)
        return verdict

    def device_key(self, canonical):
        return self.secret.devices.keys([canonical])[0]

    def location_key(self, canonical):
        return self.secret.locations.keys([canonical])[0]


@pytest.fixture
def gate():
    return Gate()
