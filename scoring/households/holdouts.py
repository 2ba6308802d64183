"""The matched design with households in the place of devices, so that no household is on both sides."""

from dataclasses import replace

import numpy as np

from geosim.scoring.arrays import Ints, Keys, Mask, find, heads, order, ranks
from geosim.scoring.experiment import Design, Events, claimed
from geosim.scoring.households.members import Members
from geosim.scoring.ranking import Ranking


def neighbourhoods(seeds: Keys, lists: Ranking, visits: Ints, members: Members) -> tuple[Design, Ints]:
    """The seeds of one household count as one, with their visits summed. A listed device brings its household."""
    firsts, number = ranks(members.first_of(np.concatenate([seeds, lists.device])))
    seed_households, unit = ranks(number[: len(seeds)].astype(np.uint64))
    listed = number[len(seeds) :].astype(np.uint64)
    design = claimed(seed_households, unit[lists.seed], listed, lists.strength)
    design = _without_repeats(design)
    row, device = members.housemates(firsts[design.device])
    by_device = Design(0, design.seeds, design.seed[row], device, design.home[row], design.device[row])
    return by_device, np.bincount(unit, visits).astype(np.int64)


def per_household(design: Design) -> Design:
    """A design that was drawn by household, with each household's number as if it were one device."""
    return _without_repeats(replace(design, device=design.household))


def household_events(design: Design, events: Events) -> Events:
    """The events of a design's devices, under their households' numbers."""
    by_device = order(design.device)
    found, at = find(events.device, design.device[by_device])
    return Events(design.household[by_device[at]], events.second[found])


def follow_household_exposure(members: Members, exposures: Events, conversions: Events, window: int) -> Mask:
    """Whether any member of each conversion's household was exposed in the window before it."""
    conversion, member = members.housemates(conversions.device)
    followed = np.zeros(len(conversions.device), np.bool_)
    followed[conversion[exposures.precede(member, conversions.second[conversion], window)]] = True
    return followed


def _without_repeats(design: Design) -> Design:
    by_entry = order(design.seed, design.device, (~design.home).astype(np.uint8))
    rows = by_entry[heads(design.seed[by_entry], design.device[by_entry])]
    return Design(design.pairs, design.seeds, design.seed[rows], design.device[rows], design.home[rows])
