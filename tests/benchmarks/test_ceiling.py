import re

import pytest

from benchmarks import ceiling


def test_the_oracle_wins_as_often_as_it_expects_and_more_often_than_match(capsys):
    """It wins less than it expects if the generator's laws change and the oracle's do not."""
    ceiling.main(["--devices", "20000"])
    printed = capsys.readouterr().out
    ours = float(re.search(r"^match +(\S+)", printed, re.MULTILINE)[1])
    places, publishers = (tuple(map(float, row)) for row in re.findall(r"oracle\D+(\S+) +\S+ +(\S+)", printed))
    assert ours < places[0] < publishers[0] < 1
    for won, expected in places, publishers:
        assert won == pytest.approx(expected, abs=0.015)


def test_no_real_world_is_impossible_to_the_oracle():
    oracle = ceiling.Oracle(5_000, seed=1)
    for home in oracle.homes.values():
        assert (oracle.likelihood(tuple(map(tuple, home.values()))) > -float("inf")).all()
