"""Audiences: from seeds' published lists to the changes in each campaign's members."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Floats, Ints, Keys, among, find, order
from geosim.scoring.audience import Audience, union
from geosim.scoring.slots import Span
from geosim.streams.model.answers import Update
from geosim.streams.model.keys import campaign_and_key, key_texts
from geosim.streams.outputs.lists import PackedList, unpacked
from geosim.streams.outputs.neighbours import NeighbourLists
from geosim.streams.outputs.output import Change, Output
from geosim.streams.runtime.clock import DAY_MS, Clock
from geosim.streams.store.control import Control
from geosim.streams.store.graph import Host

LISTS_AT_ONCE = 100_000
"""A step takes no further campaign once it has read so many seeds' lists."""
CHANGES_AT_ONCE = 200_000
"""A change takes about 500 bytes until it is acknowledged."""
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
        self.unpublished: Iterator[tuple[str, Membership | None]] | None = None
        """The rest of the changes that `sent` already counts."""
        self.due_at = 0
        """When its members must be worked out again: since a change came in, or to renew their leases."""


class Audiences(Output[Membership]):
    """All of a campaign's members are in one partition, chosen by its name."""

    name = "audience"
    record = Membership
    follows = NeighbourLists
    time_share = 0.02

    def __init__(self, control: Control, owned: Sequence[int], partitions: int, clock: Clock) -> None:
        super().__init__(control, owned, partitions, clock)
        self._campaigns: dict[str, _Campaign] = {}
        self._revision = -1

    def wants(self, key: str) -> bool:
        return self._partition_of(key.rpartition("/")[0]) in self._owned

    def take(self, key: str, value: Update | None) -> None:
        name, seed = campaign_and_key(key)
        lists = self._marked_due(name).lists
        if value is None:
            lists.pop(seed, None)
        else:
            lists[seed] = PackedList.of(value)

    def observe(self, key: str, value: Membership | None) -> None:
        name, device = campaign_and_key(key)
        self._marked_due(name).observed[device] = value

    @property
    def has_work(self) -> bool:
        return any(campaign.unpublished or campaign.due_at <= self._clock() for campaign in self._campaigns.values())

    async def step(self, hosts: Sequence[Host], span: Span, *, quick: bool = False) -> list[Change[Membership]]:
        """Works out the campaigns that have been due longest."""
        now, lists_read, changes = self._clock(), 0, list[Change[Membership]]()
        if self._revision != self._control.revision:
            self._revision = self._control.revision
            for name in self._campaigns:
                self._marked_due(name)
        for name, campaign in sorted(self._campaigns.items(), key=lambda item: item[1].due_at):
            if not campaign.unpublished and campaign.due_at <= now and lists_read < LISTS_AT_ONCE:
                campaign.unpublished = self._changes(name, campaign, now)
                lists_read += len(campaign.lists)
            if campaign.unpublished:
                partition, some = self._partition_of(name), islice(campaign.unpublished, CHANGES_AT_ONCE - len(changes))
                changes += [Change(partition, f"{name}/{key}", new) for key, new in some]
                if len(changes) == CHANGES_AT_ONCE:
                    break
                campaign.unpublished = None
        return changes

    def _partition_of(self, campaign: str) -> int:
        return zlib.crc32(campaign.encode()) % self._partitions

    def _marked_due(self, name: str) -> _Campaign:
        campaign = self._campaigns.get(name) or self._campaigns.setdefault(name, _Campaign())
        campaign.due_at = min(campaign.due_at, self._clock())
        return campaign

    def _changes(self, name: str, campaign: _Campaign, now: int) -> Iterator[tuple[str, Membership | None]]:
        """Each device whose membership changes, with the new one or None."""
        control, plan = self._control, self._control.plan(name)
        lists = {} if plan.has_expired(now) else campaign.lists
        seeds = np.fromiter(lists, np.uint64, len(lists))
        members = union(seeds, unpacked(lists.values()), control.withheld(name), include_seeds=plan.include_seeds)
        members = members.without(control.erasures.forgotten).without(control.excluded(name))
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
        gone = sent.device[~among(sent.device, members.device)]
        return _records(name, gone, Audience(members.device[news], members.strength[news]), ends)


def _records(name: str, gone: Keys, news: Audience, ends: int) -> Iterator[tuple[str, Membership | None]]:
    """Made as they are taken, as a whole audience's would not fit in memory."""
    for start in range(0, len(gone), CHANGES_AT_ONCE):
        yield from ((device, None) for device in key_texts(gone[start : start + CHANGES_AT_ONCE]))
    for start in range(0, len(news.device), CHANGES_AT_ONCE):
        part = slice(start, start + CHANGES_AT_ONCE)
        for device, strength in zip(key_texts(news.device[part]), news.strength[part].tolist(), strict=True):
            yield device, Membership(name, device, strength, ends)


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
