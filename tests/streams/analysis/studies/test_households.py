from tests.cluster import answer, refusal
from tests.naive import SLOT_MS

SLOT = 240_000


def test_the_study_gives_sizes_churn_and_accuracy_against_labels(tmp_path):
    """`d` moves in with `a`, `b` and `c` on the fourth day. The labels have it wrong about `c`."""
    places = {"a": ["x"] * 6, "b": ["x"] * 6, "c": ["x"] * 6, "d": ["y"] * 3 + ["x"] * 3}
    rows = [
        f"{device},{place},{(SLOT + 12 * day + hour) * SLOT_MS}\n"
        for device, days in places.items()
        for day, place in enumerate(days)
        for hour in (0, 7)
    ]
    (events := tmp_path / "events.csv").write_text("device_id,place,ts\n" + "".join(rows))
    (labels := tmp_path / "homes.csv").write_text("account,device_id\n1,a\n1,b\n2,c\n1,d\n3,unseen\n")
    [found] = answer("study", "households", events, "--labels", labels, "--window", "3d", "--days", 4)
    assert found["sizes"] == [{"size": 4, "households": 1}]
    assert (found["labelled"], found["precision"], found["recall"]) == (4, 0.5, 1.0)
    assert (found["kept"], sum(day["merges"] for day in found["days"])) == (15 / 16, 1)

    labels.write_text("a,1\nb,1\na,2\n")
    assert "two homes" in refusal("study", "households", events, "--labels", labels)
