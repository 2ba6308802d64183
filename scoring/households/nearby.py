"""The households of a few devices, from reads around them. They are the ones that `group_all` finds."""

from typing import NamedTuple, Protocol

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, Mask, among, distinct, find, heads
from geosim.scoring.households.grouping import Groups, break_chains, is_oversized, linked_sets, main_locations
from geosim.scoring.households.links import Links, find_links
from geosim.scoring.households.locations import HomeLocations, home_locations
from geosim.scoring.households.stays import MOST_LOCATIONS, Stays, find_stays
from geosim.scoring.slots import AS_STORED
from geosim.scoring.visits import NO_VISITS, Visits


class HomeGraph(Protocol):
    """What grouping reads of a `scoring.network.Graph`."""

    @property
    def over_limit(self) -> Keys: ...

    async def profiles(self, devices: Keys, timing: str) -> Visits: ...

    async def home_visitors(self, locations: Keys) -> Visits:
        """As the function of that name gives them."""


def home_visitors(visitors: Visits, most_visitors: int) -> Visits:
    """A row for each visitor of each location that may be a home, with the location's weight as its count."""
    homes = home_locations(visitors, most_visitors)
    rows = visitors.where(heads(visitors.key, visitors.other))
    found, at = find(rows.key, homes.location)
    return Visits(rows.key[found], rows.other[found], np.zeros(len(at), np.int32), homes.weight[at].astype(np.int64))


class Neighbourhood(NamedTuple):
    """All that was read, and what follows from it. Only the members' part is sure to be whole."""

    homes: HomeLocations
    stays: Stays
    links: list[Links]
    member: Mask
    """Which of the devices of `stays` are in the households that were asked for."""
    chained: Mask
    """Which were grouped by main location."""
    groups: Groups
    """Of the members alone."""


class Explorer:
    """Reads outwards from devices until their households are certain. It reads nothing twice."""

    def __init__(self, graph: HomeGraph) -> None:
        self._graph = graph
        self._devices_read = self._locations_read = NO_KEYS
        self._surrounded = NO_KEYS
        """The devices whose links are final, as every visitor of each of their locations has been read."""
        self._visitors = NO_VISITS
        self._homes = HomeLocations()
        self._stays = Stays.join([])

    async def groups(self, devices: Keys) -> Groups:
        """The whole households of sorted, distinct devices. One that is not in the window is left out."""
        return (await self.explore(devices)).groups

    async def explore(self, devices: Keys) -> Neighbourhood:
        # Reading more can only replace a device's host by one that was not read yet. So a set of linked devices
        # that are all surrounded is final.
        await self._read(devices)
        unsure = devices
        while True:
            await self._surround(unsure)
            stays, links = self._stays, list(find_links(self._stays))
            surrounded, asked = among(stays.keys, self._surrounded), among(stays.keys, devices)
            sets = linked_sets(len(stays.keys), links)
            chained = is_oversized(sets)
            if chained.any():
                # A chain may be of any length, so it is followed only until its sure links are too many.
                sure = (Links(*(column[surrounded[some.device]] for column in some)) for some in links)
                chained = is_oversized(linked_sets(len(stays.keys), sure))
                main = main_locations(stays)
                asked |= np.isin(main, main[asked & chained])
            needed = asked | np.isin(sets, sets[asked & ~chained])
            if not len(unsure := stays.keys[needed & ~surrounded]):
                break
        group = break_chains(stays, sets)
        member = np.isin(group, group[among(stays.keys, devices)])
        groups = Groups(stays.keys[member], (member.cumsum() - 1)[group[member]], stays.devices["first_seen"][member])
        return Neighbourhood(self._homes, stays, links, member, chained, groups)

    async def _surround(self, devices: Keys) -> None:
        own = self._stays.take(find(devices, self._stays.keys)[1])
        locations = distinct(self._homes.location[own.stays["location"]])
        await self._read(distinct(self._visitors.other[among(self._visitors.key, locations)]))
        self._surrounded = distinct(np.concatenate([self._surrounded, devices]))

    async def _read(self, devices: Keys) -> None:
        if not len(devices := devices[~among(devices, self._devices_read)]):
            return
        profiles = await self._graph.profiles(devices, AS_STORED)
        keys, counts = profiles.fanout()
        locations = distinct(profiles.other[~among(profiles.key, keys[counts > MOST_LOCATIONS])])
        locations = locations[~among(locations, self._locations_read)]
        self._visitors = Visits.merge([self._visitors, await self._graph.home_visitors(locations)])
        self._devices_read = np.sort(np.concatenate([self._devices_read, devices]))
        self._locations_read = np.sort(np.concatenate([self._locations_read, locations]))

        first = heads(self._visitors.key)
        before, homes = self._homes, HomeLocations(self._visitors.key[first], self._visitors.count[first])
        stays = Stays.join([self._stays, find_stays(profiles, homes, self._graph.over_limit)])
        earlier = stays.stays["location"][: len(self._stays.stays)]
        earlier[:] = homes.location.searchsorted(before.location)[earlier]
        self._homes, self._stays = homes, stays.take(stays.keys.argsort())
