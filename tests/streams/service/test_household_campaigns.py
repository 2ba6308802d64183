import pytest

from tests.cluster import command
from tests.naive import SLOT_MS, frame, key

SLOT, HOMES = 240_000, range(40)
MS = SLOT * SLOT_MS
KINDS = {"phone": 4, "partner": 4, "tv": 3}


@pytest.fixture
def town(store):
    """The TVs use IPv4 and the partners IPv6, so only the phones share an address with both."""
    places = {"phone": ["v4", "v6"], "partner": ["v6"], "tv": ["v4"]}
    rows = [
        (f"{member}{home}", f"{places[member][step % len(places[member])]}-{home}", SLOT + 5 * step, 1, KINDS[member])
        for home in HOMES
        for member in places
        for step in range(30)
    ]
    rows += [(f"phone{home}", "office", SLOT + 1, 1, 4) for home in HOMES]
    store.ingest(frame([row[:4] for row in rows], devicetype=[row[4] for row in rows]))
    return store


def members_of(store, campaign):
    return {member.device for member in store.audience(campaign, min_size=0).members}


def test_a_campaign_takes_its_seeds_whole_households_and_nobody_else(town, tmp_path):
    (seeds := tmp_path / "seeds.txt").write_text("tv0\nphone1\nunseen\n")
    command("campaign", "seed", "c", seeds, "--households", "--data", tmp_path / "store")
    assert members_of(town, "c") == set(map(key, ["phone0", "partner0", "partner1", "tv1"]))
    assert town.export("partner0").member_of == ["c"]
    assert town.export("phone2").member_of == []
    town.seed("c", kinds=["tv"])
    assert members_of(town, "c") == {key("tv1")}


def test_a_holdout_by_household_puts_no_household_on_both_sides(town):
    town.seed("c", [f"{member}{home}" for home in HOMES for member in ("tv", "partner")], top=1, include_seeds=True)
    held = town.hold_out("c", 0.5, random_seed=1, by_household=True).holdout
    assert (held.pairs, held.treated_devices, held.control_devices, held.by_household) == (20, 60, 60, True)
    members = members_of(town, "c")
    reached = [sum(key(f"{member}{home}") in members for member in KINDS) for home in HOMES]
    assert sorted(reached) == [0] * 20 + [3] * 20

    treated = [home for home in HOMES if reached[home]]
    controls = [home for home in HOMES if not reached[home]]
    buyers = [f"{member}{home}" for home in [*treated[:10], *controls[:5]] for member in ("phone", "partner")]
    town.forget([f"tv{controls[-1]}"])
    found = town.measure("c", [(f"tv{home}", MS) for home in treated], [(buyer, MS + 1000) for buyer in buyers])
    assert (found.direct, found.through_household, found.through_neighbour, found.unattributed) == (0, 20, 0, 10)
    assert (found.unit, found.treated.devices, found.treated.converted, found.control.converted) == (
        "household",
        20,
        10,
        5,
    )
    assert found.lift.value == pytest.approx(1)


def test_measured_by_household_a_tv_ad_is_credited_with_a_sale_on_any_member(town):
    town.seed("c", ["phone5"], top=1)
    events = [("tv0", MS)], [("tv0", MS + 1), ("partner0", MS + 1), ("partner0", MS - 5000), ("partner1", MS + 1)]
    by_device, by_household = (town.measure("c", *events, by_household=by) for by in (False, True))
    assert (by_device.direct, by_device.through_household, by_device.unattributed) == (1, 0, 3)
    assert (by_household.direct, by_household.through_household, by_household.unattributed) == (1, 1, 2)
