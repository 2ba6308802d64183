"""The audience stage: from seeds' published lists to the changes in each campaign's members."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Floats, Ints, Keys, among, find, order
from geosim.scoring.audience import union
from geosim.streams.model.keys import key_texts
from geosim.streams.outputs.lists import PackedList, unpacked
from geosim.streams.runtime.clock import DAY_MS, Clock
from geosim.streams.store.control import Control

LEASE_MS = 4 * DAY_MS
"""A membership lapses after this unless it is renewed, so none outlives its workers for long."""


class Membership(msgspec.Struct, gc=False):
    campaign: str
    device: str
    strength: float
    expires: int


class _Sent(NamedTuple):
    device: Keys = NO_KEYS
    strength: Floats = np.empty(0)
    expires: Ints = np.empty(0, np.int64)


class _Campaign:
    def __init__(self) -> None:
        self.lists: dict[int, PackedList] = {}
        self.sent = _Sent()
        self.observed: dict[int, Membership | None] = {}
        self.due_at = 0
        """When it next needs a look, even if nothing comes in."""


def partition_of(campaign: str, partitions: int) -> int:
    return zlib.crc32(campaign.encode()) % partitions


class Audiences:
    """Owns the campaigns whose names fall in some partitions."""

    def __init__(self, control: Control, owned: Sequence[int], partitions: int, clock: Clock) -> None:
        self._control, self._owned, self._partitions, self._clock = control, set(owned), partitions, clock
        self._campaigns: dict[str, _Campaign] = {}
        self._revision = -1

    def owns(self, campaign: str) -> bool:
        return partition_of(campaign, self._partitions) in self._owned

    def take(self, campaign: str, seed: int, listed: PackedList | None) -> None:
        lists = self._stirred(campaign).lists
        if listed is None:
            lists.pop(seed, None)
        else:
            lists[seed] = listed

    def observe(self, campaign: str, device: int, member: Membership | None) -> None:
        """Takes a record of the audience topic as the last one sent."""
        self._stirred(campaign).observed[device] = member

    def round(self) -> Iterator[tuple[str, str, Membership | None]]:
        """Campaign, device, and the new membership or None for one that has ended."""
        now, revised = self._clock(), self._revision != self._control.revision
        self._revision = self._control.revision
        for name, campaign in self._campaigns.items():
            if revised or now >= campaign.due_at:
                yield from self._changes(name, campaign, now)

    def _stirred(self, name: str) -> _Campaign:
        campaign = self._campaigns.get(name) or self._campaigns.setdefault(name, _Campaign())
        campaign.due_at = 0
        return campaign

    def _changes(self, name: str, campaign: _Campaign, now: int) -> Iterator[tuple[str, str, Membership | None]]:
        control, plan = self._control, self._control.plan(name)
        lists = {} if plan.has_expired(now) else campaign.lists
        seeds = np.fromiter(lists, np.uint64, len(lists))
        members = union(seeds, unpacked(lists.values()), control.withheld(name), include_seeds=plan.include_seeds)
        members = members.without(control.erasures.forgotten)
        if not plan.include_seeds:  # A new seed's own list may not have been published yet.
            members = members.without(control.seeds(name))
        sent = _merged(campaign.sent, campaign.observed)

        ends = min(now + LEASE_MS, plan.expires or now + LEASE_MS)
        expires = np.full(len(members.device), ends)
        stayed, at = find(members.device, sent.device)
        lease = sent.expires[at]
        stands = (
            (sent.strength[at] == members.strength[stayed])
            & (lease <= ends)
            & (lease >= min(ends, now + LEASE_MS // 2))
        )
        standing = stayed.nonzero()[0][stands]
        expires[standing] = lease[stands]
        news = np.delete(np.arange(len(expires)), standing)

        campaign.sent, campaign.observed = _Sent(*members, expires), {}
        campaign.due_at = min(now + LEASE_MS // 8, ends if ends > now else now + LEASE_MS)
        for device in key_texts(sent.device[~among(sent.device, members.device)]):
            yield name, device, None
        for device, strength in zip(key_texts(members.device[news]), members.strength[news].tolist(), strict=True):
            yield name, device, Membership(name, device, strength, ends)


def _merged(sent: _Sent, observed: dict[int, Membership | None]) -> _Sent:
    if not observed:
        return sent
    keep = ~among(sent.device, np.sort(np.fromiter(observed, np.uint64)))
    live = {device: member for device, member in observed.items() if member}
    device = np.concatenate([sent.device[keep], np.fromiter(live, np.uint64)])
    strength = np.concatenate([sent.strength[keep], [member.strength for member in live.values()]])
    expires = np.concatenate([sent.expires[keep], np.array([member.expires for member in live.values()], np.int64)])
    by_device = order(device)
    return _Sent(device[by_device], strength[by_device], expires[by_device])
