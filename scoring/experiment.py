"""The matched design of Provost, Martens and Murray, section 8: hold out seeds, and compare their neighbourhoods.

Neighbourhoods overlap, so before anything is drawn every device is assigned to one seed, called its home
here (it is not a household): a seed to itself, any other device to the seed with the strongest link to it. Homes do
not overlap, so each can be randomised whole, and the unit of analysis is the pair of homes.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import NO_KEYS, Floats, Ints, Keys, Mask, among, distinct, heads, order, ranges, ranks
from geosim.scoring.ranking import Ranking

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Design:
    """Seeds 2i and 2i + 1 are pair i, treated and control. Seeds after the pairs are treated too."""

    pairs: int
    seeds: Keys
    # A row for each seed, and for each entry of its list.
    seed: Ints
    device: Keys
    home: Mask
    household: Keys = field(default_factory=lambda: NO_KEYS)
    """If it was drawn by household, a number for each row's household. `seeds` then holds such numbers too."""

    def is_control(self, seed: Ints) -> Mask:
        control: Mask = (seed < 2 * self.pairs) & (seed % 2 == 1)
        return control

    @property
    def controls(self) -> Keys:
        """Every device whose home is held out, sorted."""
        return np.sort(self.device[self.home & self.is_control(self.seed)])

    def overlap(self) -> tuple[int, int]:
        """How many devices belong to more than one seed, and how many of those to both sides."""
        control = self.is_control(self.seed)
        both = among(distinct(self.device[control]), distinct(self.device[~control]))
        return len(distinct(self.device[~self.home])), int(both.sum())

    def without(self, devices: Keys) -> "Design":
        keep = ~among(self.device, devices)
        seeds = np.where(among(self.seeds, devices), 0, self.seeds)
        household = self.household[keep] if len(self.household) else NO_KEYS
        return Design(self.pairs, seeds, self.seed[keep], self.device[keep], self.home[keep], household)


def neighbourhoods(seeds: Keys, lists: Ranking) -> Design:
    """A design in which each device has its home, and nobody is held out yet."""
    return claimed(seeds, lists.seed, lists.device, lists.strength)


def claimed(seeds: Keys, seed: Ints, device: Keys, strength: Floats) -> Design:
    """As `neighbourhoods`, from a row for each entry of each seed's list."""
    seed, device = np.concatenate([np.arange(len(seeds)), seed]), np.concatenate([seeds, device])
    strength = np.concatenate([np.full(len(seeds), np.inf), strength])
    by_claim = order(device, ~strength.view(np.uint64))
    home = np.zeros(len(device), np.bool_)
    home[by_claim[heads(device[by_claim])]] = True
    return Design(0, seeds, seed, device, home)


def hold_out(design: Design, visits: Ints, share: float, chance: np.random.Generator) -> Design:
    """Pairs seeds alike in home size and then in `visits`, and draws one control from each of enough pairs."""
    count = len(design.seeds)
    sizes = np.bincount(design.seed[design.home], minlength=count)
    alike = np.lexsort((chance.random(count), visits, sizes))
    all_pairs = chance.permuted(chance.permutation(alike[: count // 2 * 2].reshape(-1, 2)), axis=1)
    arranged = np.concatenate([all_pairs.ravel(), alike[count // 2 * 2 :]])
    pairs = min(round(share * count), count // 2)
    return replace(design, pairs=pairs, seeds=design.seeds[arranged], seed=arranged.argsort()[design.seed])


class Events(NamedTuple):
    device: Keys
    second: Ints

    def distinct(self) -> "Events":
        by_time = order(self.device, self.second)
        first = by_time[heads(self.device[by_time], self.second[by_time])]
        return Events(self.device[first], self.second[first])

    def where(self, keep: Mask) -> "Events":
        return Events(self.device[keep], self.second[keep])

    def precede(self, device: Keys, second: Ints, window: int) -> Mask:
        """Whether each device had one of these distinct events in the window up to its second."""
        number = ranks(np.concatenate([self.device, device]))[1] << 34
        own, asked = number[: len(self.device)] | self.second, number[len(self.device) :]
        had: Mask = own.searchsorted(asked | second, "right") > own.searchsorted(asked | np.maximum(second - window, 0))
        return had


def attribute(design: Design, exposures: Events, conversions: Events, window: int) -> tuple[int, int]:
    """How many conversions followed an exposure of the same device, and how many others one of a linked device."""
    direct = exposures.precede(*conversions, window)
    seeds = design.seeds[design.seed]
    near, far = np.concatenate([seeds, design.device]), np.concatenate([design.device, seeds])
    by_near = order(near)
    low = near[by_near].searchsorted(conversions.device)
    sizes = np.where(direct, 0, near[by_near].searchsorted(conversions.device, "right") - low)
    conversion = np.arange(len(sizes)).repeat(sizes)
    linked = exposures.precede(far[by_near[ranges(low, sizes)]], conversions.second[conversion], window)
    return int(direct.sum()), len(distinct(conversion[linked]))


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Comparison(NamedTuple):
    devices: tuple[int, int]
    """Treated, then control."""
    converted: tuple[int, int]
    difference: Estimate
    lift: Estimate | None
    """None unless each side has conversions in two pairs or more."""


def compare(design: Design, converted: Keys) -> Comparison:
    """The share of devices that converted, on the two sides of at least two pairs. `converted` is sorted."""
    from scipy.special import stdtrit

    paired = design.home & (design.seed < 2 * design.pairs)
    seed, outcome = design.seed[paired], among(design.device[paired], converted)
    sizes = np.bincount(seed, minlength=2 * design.pairs).reshape(-1, 2)
    hits = np.bincount(seed[outcome], minlength=2 * design.pairs).reshape(-1, 2)
    devices, total = sizes.sum(0), hits.sum(0)
    rate = total / np.maximum(devices, 1)
    # The jackknife over pairs: a few homes are far larger than the rest, and plain residuals understate that.
    without = (total - hits) / np.maximum(devices - sizes, 1)
    quantile = stdtrit(design.pairs - 1, (1 + CONFIDENCE) / 2)

    def margin(of: Floats) -> float:
        return float(quantile * (of[:, 0] - of[:, 1]).std() * np.sqrt(design.pairs - 1))

    gap, lift = float(rate[0] - rate[1]), None
    if without.all():
        times, spread = float(rate[0] / rate[1]), float(np.exp(margin(np.log(without))))
        lift = Estimate(times - 1, times / spread - 1, times * spread - 1)
    difference = Estimate(gap, gap - margin(without), gap + margin(without))
    return Comparison(tuple(devices.tolist()), tuple(total.tolist()), difference, lift)
