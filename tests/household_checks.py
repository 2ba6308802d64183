"""What must hold of a cluster's households whenever its lag is 0."""

import json

import msgspec
import numpy as np

from geosim.scoring.households.grouping import group_visits
from geosim.scoring.visits import Visits
from geosim.streams.model.keys import key_texts
from geosim.streams.wall.keys.hashing import Secret
from tests.naive import SECRET, key


def sets_of(labels):
    members = {}
    for device, label in labels.items():
        members.setdefault(label, set()).add(device)
    return {frozenset(devices) for devices in members.values()}


class HouseholdCheck:
    def __init__(self, cluster):
        self.cluster, self.ids, self.events_seen, self.sightings_seen = cluster, {}, 0, 0

    def __call__(self, client, sightings):
        records = filter(None, self.cluster.latest("households").values())
        published = {one["device"]: (one["device"], one["household"], one["kind"]) for one in records}
        assert list(map(msgspec.structs.astuple, client.households())) == sorted(published.values())

        ids = {device: household for device, household, _ in published.values()}
        found = self.recomputed(sightings)
        assert sets_of(ids) == sets_of(dict(zip(key_texts(found.device), found.group.tolist(), strict=True)))

        # A household keeps its id unless an event says otherwise, and surely if no new row came near it.
        events = [json.loads(value) for _, value in self.cluster.records("household-events")]
        left = {event["previous"] for event in events[self.events_seen :]}
        assert {old for device, old in self.ids.items() if ids[device] != old} <= left
        changed = {address for _, address, *_ in sightings[self.sightings_seen :]}
        stirred = self.around(self.around(changed, sightings), sightings)
        near = {ids[key(device)] for device, address, *_ in sightings if address in stirred}
        untouched = {device: old for device, old in self.ids.items() if ids[device] not in near and old not in near}
        assert untouched.items() <= ids.items()
        self.ids, self.events_seen, self.sightings_seen = ids, len(events), len(sightings)

    @staticmethod
    def around(addresses, sightings):
        """Every address of those who were seen at these."""
        devices = {device for device, address, *_ in sightings if address in addresses}
        return {address for device, address, *_ in sightings if device in devices}

    @staticmethod
    def recomputed(sightings):
        secret, (devices, addresses, slots, counts) = Secret(SECRET), zip(*sightings, strict=True)
        keys = secret.devices.keys(devices), secret.locations.keys(addresses)
        return group_visits(Visits(*keys, np.array(slots, np.int32), np.array(counts)).folded())
