import json

import pytest

import geosim
from tests.cluster import answer, command, refusal
from tests.naive import SECRET, frame, key, town

DAY = 86_400_000
START = 1_750_000_000_000
SEEDS = [f"d{number}" for number in range(2, 300, 3)]


def members(store):
    return {one.device for one in store.audience("c", min_size=0).members}


def test_each_conversion_counts_once_as_direct_through_a_neighbour_or_neither(store):
    homes = {"phone": "h1", "laptop": "h1", "tablet": "h1", "other-phone": "h2", "other-laptop": "h2", "loner": "h3"}
    store.ingest(frame((device, home, 240_000, 1) for device, home in homes.items()))
    store.seed("c", ["phone", "tablet", "other-phone"])
    exposures = [("phone", START), ("phone", START + DAY), ("tablet", START)]
    conversions = [("phone", START + 2 * DAY), ("laptop", START + DAY), ("laptop", START + DAY)]
    conversions += [("laptop", START - DAY), ("laptop", START + 40 * DAY), ("other-laptop", START), ("loner", START)]
    found = store.measure("c", exposures, conversions)
    assert (found.conversions, found.direct, found.through_neighbour, found.unattributed) == (6, 1, 1, 4)
    assert found.lift is None


def test_controls_are_withheld_as_the_graph_stood_until_the_holdout_ends(store):
    store.ingest(frame(town(2)))
    store.seed("c", SEEDS, top=5, include_seeds=True, metric="count_w")
    everyone = members(store)
    held = store.hold_out("c", 0.3, random_seed=1).holdout
    controls = everyone - members(store)
    assert (held.pairs, len(controls & set(map(key, SEEDS)))) == (30, 30)
    assert (len(controls), len(members(store))) == (held.control_devices, held.treated_devices)
    assert 0 < held.crossing_devices <= held.shared_devices

    store.ingest(frame((f"d{number}", "new-stadium", 240_050, 9) for number in range(0, 300, 10)))
    assert not members(store) & controls
    with pytest.raises(geosim.GeosimError, match="has a holdout"):
        store.hold_out("c", 0.5)

    control = next(seed for seed in SEEDS if key(seed) in controls)
    assert store.export(control).in_holdout_of == ["c"]
    store.forget([control])
    assert store.export(control).in_holdout_of == []
    assert not members(store) & controls
    store.hold_out("c", 0)
    assert len(members(store) & controls) > len(controls) / 2


def test_the_commands_read_files_of_ids_and_times(tmp_path):
    data = "--data", tmp_path / "store"
    with geosim.open(data[1], secret=SECRET) as store:
        store.ingest(frame(town(3)))
        store.seed("c", SEEDS, top=2, include_seeds=True, metric="count_w")
    command("campaign", "holdout", "c", "--share", 0.5, *data)
    reached = {one["device"] for one in answer("audience", "c", *data)}
    treated = [device for device in (f"d{number}" for number in range(300)) if key(device) in reached]
    (shown := tmp_path / "shown.csv").write_text("User;Time\n" + "".join(f"{d};2025-06-01 10:00\n" for d in treated))
    buyers = [*treated[::2], *(f"d{number}" for number in range(0, 300, 5))]
    (bought := tmp_path / "bought.jsonl").write_text(
        "\n".join(json.dumps({"device_id": device, "ts": "2025-06-02T00:00:00Z"}) for device in buyers)
    )
    [found] = answer("campaign", "measure", "c", "--exposures", shown, "--conversions", bought, *data)
    assert (found["conversions"], found["direct"]) == (len(set(buyers)), len(set(buyers) & set(treated)))
    assert 0 < found["lift"]["low"] < found["lift"]["value"] < found["lift"]["high"]
    assert found["control"]["exposed"] == 0

    shown.write_text("user\nd1\n")
    assert "has no time" in refusal("campaign", "measure", "c", "--exposures", shown, "--conversions", bought, *data)
