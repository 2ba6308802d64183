import numpy as np

from geosim.scoring.guards import Limits
from geosim.scoring.households.grouping import Groups
from geosim.scoring.households.ids import Households, carry_ids
from geosim.scoring.studies.households import last_days
from geosim.streams.analysis.traffic import BID_STREAM, Homes, Traffic
from geosim.streams.wall.keys.hashing import Secret
from tests.naive import SECRET

CIPHER = Secret(SECRET).households.keys_of_blocks


class History:
    def __init__(self, cipher=CIPHER):
        self.known, self.cipher = Households(), cipher

    def regroup(self, *sets, first_seen=0):
        """Each device's id. The clock stands still."""
        first = {device: min(members) for members in sets for device in members}
        devices = np.array(sorted(first), np.uint64)
        group = devices.searchsorted([first[device] for device in sorted(first)])
        found = Groups(devices, group, np.full(len(devices), first_seen))
        self.known, moves = carry_ids(found, self.known, self.cipher, 1000)
        self.moves = list(zip(*(column.tolist() for column in moves), strict=True))
        return dict(zip(self.known.device.tolist(), self.known.household.tolist(), strict=True))


def test_an_id_outlives_all_of_its_first_members():
    history = History()
    first = history.regroup([1, 2])[1]
    assert history.regroup([2, 3, 4]) == dict.fromkeys([2, 3, 4], first)
    assert history.regroup([4, 5]) == dict.fromkeys([4, 5], first)
    assert history.moves == []


def test_on_a_merge_the_older_id_stays_and_of_equally_old_ones_that_of_the_larger_part():
    history = History()
    old = history.regroup([9])[9]
    young = history.regroup([9], [1], [2, 3])
    assert history.regroup([9], [1, 2, 3])[1] == young[2]
    assert history.moves == [(1, young[1], young[2], True)]
    assert set(history.regroup([1, 2, 3, 9]).values()) == {old}


def test_on_a_split_the_larger_part_keeps_the_id_and_gives_it_back_if_they_join_again():
    history = History()
    whole = history.regroup([1, 2, 3, 4, 5])[1]
    ids = history.regroup([1, 2], [3, 4, 5])
    assert ids[1] == ids[2] != ids[3] == whole
    assert history.moves == [(1, whole, ids[1], False), (2, whole, ids[1], False)]
    assert set(history.regroup([1, 2, 3, 4, 5]).values()) == {whole}


def test_a_device_that_moves_out_of_an_old_household_does_not_take_its_id_along():
    history = History()
    old = history.regroup([1, 2, 3])[1]
    young = history.regroup([1, 2, 3], [4])[4]
    assert history.regroup([1, 2], [3, 4]) == {1: old, 2: old, 3: young, 4: young}


def test_founders_that_leave_get_another_id_whether_they_split_off_or_come_back_later():
    for leave in [[1], [2, 3]], [[2, 3]]:
        history = History()
        history.regroup([1])
        history.regroup([1, 2, 3])
        history.regroup(*leave)
        ids = history.regroup([1], [2, 3], first_seen=50)
        assert ids[1] != ids[2]


def test_ids_depend_on_the_secret():
    other = Secret("ab" * 32).households.keys_of_blocks
    assert History().regroup([1]) == History().regroup([1]) != History(other).regroup([1])


def test_nearly_every_device_keeps_its_id_from_day_to_day_as_the_window_slides():
    visits = Traffic(3_000, homes=Homes(), mix=BID_STREAM, days=14, seed=12).network().visits
    days = list(last_days(visits, 4, 120, CIPHER, Limits()))
    assert len(days) == 4
    assert sum(day.kept for day in days) > 0.98 * sum(day.devices for day in days)
