import itertools
from dataclasses import replace

import numpy as np
import pytest

from geosim.scoring.arrays import NO_KEYS, among
from geosim.scoring.households.grouping import MOST_MEMBERS, group_all, group_visits
from geosim.scoring.households.locations import MOST_VISITORS
from geosim.scoring.households.nearby import Explorer, home_visitors
from geosim.scoring.studies.households import accuracy
from geosim.scoring.visits import NO_VISITS, Visits
from geosim.streams.analysis.traffic import BID_STREAM, NOBODY, Homes, Traffic
from geosim.streams.runtime.tasks import run_without_loop

FIRST_SLOT = 240_000
FORTNIGHT, FIRST_WEEK, SECOND_WEEK = range(14), range(7), range(7, 14)
AT_HOME, AT_WORK = (3, 9, 10), (4, 5, 6, 7, 8)
WEEKDAYS = [day for day in FORTNIGHT if day % 7 < 5]


def seen(devices, location, days=FORTNIGHT, slots=AT_HOME):
    return [(device, location, FIRST_SLOT + 12 * day + slot) for device in devices for day in days for slot in slots]


def visits_of(*parts):
    device, location, slot = np.array([*itertools.chain(*parts)]).T
    ones = np.ones(len(slot), np.int64)
    return Visits(device.astype(np.uint64), location.astype(np.uint64), slot.astype(np.int32), ones).folded()


def sets_of(groups):
    members = {}
    for device, group in zip(groups.device.tolist(), groups.group.tolist(), strict=True):
        members.setdefault(group, []).append(device)
    return sorted(members.values())


def households(*parts):
    return sets_of(group_visits(visits_of(*parts)))


def by_location(visits):
    return Visits(visits.other, visits.key, visits.slot, visits.count).folded()


class Reads:
    over_limit = NO_KEYS

    def __init__(self, visits):
        self.visits, self.visitors, self.devices_read = visits, by_location(visits), 0

    async def profiles(self, devices, timing):
        self.devices_read += len(devices)
        return self.visits.where(among(self.visits.key, devices))

    async def home_visitors(self, locations):
        return home_visitors(self.visitors.where(among(self.visitors.key, locations)), MOST_VISITORS)


@pytest.fixture(scope="module")
def network():
    return Traffic(4_000, homes=Homes(), mix=BID_STREAM, days=14, seed=11).network()


def homes_of(network):
    return np.where(network.home == NOBODY, network.home.max() + 1 + np.arange(len(network.home)), network.home)


def chain(homes):
    """The busiest device of each home spends half of its time in the next."""
    residents = (seen([10 * home + 1, 10 * home + 2], home) for home in range(homes))
    busy = (seen([10 * home], home + step, slots=range(step, 12, 2)) for home in range(homes - 1) for step in (0, 1))
    return visits_of(*residents, *busy)


def test_generated_homes_are_found(network):
    found = accuracy(group_visits(network.visits).group, homes_of(network))
    assert found.precision > 0.97
    assert found.f1 > 0.97


def test_undated_visits_are_grouped_too(network):
    found = accuracy(group_visits(network.visits.timed("any")).group, homes_of(network))
    assert found.precision > 0.9
    assert found.f1 > 0.85


@pytest.mark.parametrize("slots", [1, 5, -4])
def test_the_time_zone_changes_nothing(network, slots):
    shifted = replace(network.visits, slot=network.visits.slot + np.int32(slots))
    assert sets_of(group_visits(shifted)) == sets_of(group_visits(network.visits))


def test_a_home_stays_whole_through_a_new_lease_and_apart_from_the_next_holder_of_its_address():
    first_home = seen([1, 2], 100, FIRST_WEEK), seen([1, 2], 101, SECOND_WEEK)
    cleared_cookie = seen([3], 100, range(3)), seen([4], 101, range(10, 14))
    second_home = seen([5, 6], 102, FIRST_WEEK), seen([5, 6, 7], 100, SECOND_WEEK)
    assert households(*first_home, *cleared_cookie, *second_home) == [[1, 2, 3, 4], [5, 6, 7]]


def test_one_device_on_both_addresses_joins_ipv4_to_ipv6():
    both = seen([3], 104, FORTNIGHT[::2]), seen([3], 106, FORTNIGHT[1::2])
    assert households(seen([1], 104), seen([2], 106), *both) == [[1, 2, 3]]


def test_an_office_a_cafe_a_guest_and_a_bot_join_no_homes():
    homes = [seen([2 * home, 2 * home + 1], 100 + home) for home in range(40)]
    office = seen([0, 2, 4], 200, WEEKDAYS, AT_WORK)
    cafe = [seen([2 * home], 201, [home % 14], [6]) for home in range(40)]
    guest = seen([6], 104, [2, 5, 12], [8, 11])
    bot = [seen([999], 100 + home, [home % 14], [home % 12]) for home in range(40)]
    assert households(*homes, office, *cafe, guest, *bot) == [*([n, n + 1] for n in range(0, 80, 2)), [999]]


def test_devices_that_are_seen_only_at_a_gateway_are_each_alone():
    assert households(seen(range(60), 100)) == [[device] for device in range(60)]


def test_a_chain_of_homes_is_broken_into_its_homes():
    found = sets_of(group_visits(chain(100)))
    assert max(map(len, found)) <= 4 < MOST_MEMBERS
    assert all(any({10 * home + 1, 10 * home + 2} <= set(members) for members in found) for home in range(100))


def test_over_limit_devices_and_crowded_locations_link_nobody():
    visits = visits_of(seen([1, 2, 3], 100))
    rows = [by_location(visits)], [visits]
    assert sets_of(group_all(*rows, over_limit=np.array([2], np.uint64))) == [[1, 3], [2]]
    assert sets_of(group_all(*rows, most_visitors=2)) == [[1], [2], [3]]


def test_no_visits_give_no_groups():
    assert sets_of(group_visits(NO_VISITS)) == sets_of(group_all([], [])) == []


def test_ranges_of_keys_give_the_same_as_all_at_once(network):
    def ranges(rows):
        return [rows.where(rows.key >> np.uint64(61) == part) for part in range(8)]

    in_ranges = group_all(ranges(by_location(network.visits)), ranges(network.visits))
    assert sets_of(in_ranges) == sets_of(group_visits(network.visits))


@pytest.mark.parametrize("case", ["generated", "undated", "chain"])
def test_reading_around_a_few_devices_gives_the_households_that_grouping_everyone_does(network, case):
    visits = {"generated": network.visits, "undated": network.visits.timed("any"), "chain": chain(100)}[case]
    everyone, chance = group_visits(visits), np.random.default_rng(0)
    for count in [1] * 6 + [5, 40]:
        asked, reads = np.sort(chance.choice(everyone.device, count, replace=False)), Reads(visits)
        expected = [members for members in sets_of(everyone) if set(members) & set(asked.tolist())]
        assert sets_of(run_without_loop(Explorer(reads).groups(asked))) == expected
        assert count > 1 or reads.devices_read < len(everyone.device) / 3
