"""Drives the wall as the worker does, with record batches, and checks each time that the scanner changes nothing."""

import json
from dataclasses import fields
from functools import cache

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runners.kafka.adapter.wire import unpack
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.wall import Wall


def fetched(values, time, headers=()):
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 30)
    for at, value in enumerate(values):
        builder.append(at, time, None, value, list(headers))
    return unpack(bytes(builder.build()), 0, None)[0]


def facts(sightings):
    names = [sightings.exchanges[at] for at in sightings.exchange]
    columns = (getattr(sightings, field.name) for field in fields(sightings) if not field.name.startswith("exchange"))
    return list(zip(*(column.tolist() for column in columns if column is not None), names, strict=True))


class Gate:
    secret = Secret("ab" * 32)
    now = 1_790_000_000_000
    ifa = "6513270e-269e-4d37-b2a7-4de452e6b438"
    ip = "73.168.14.20"

    def __init__(self):
        self._walls = cache(self._new_walls)

    def _new_walls(self, settings):
        decoding, scanning = Wall(self.secret, settings), Wall(self.secret, settings)
        scanning.scan()
        return decoding, scanning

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
        decoding, scanning = self._walls(WallSettings(**{"tcf_vendor": 777, **settings}))
        records = fetched(values, self.now, headers)
        sightings = decoding.records(records.columns(), sender)
        for _ in range(2):  # The first time, the flat scanner may only learn the keys.
            assert facts(scanning.records(records.columns(), sender)) == facts(sightings)
        return sightings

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
