import ast
import re

from benchmarks import accuracy
from geosim.scoring.match import SIGNS
from tests.networks import town


def test_it_refits_and_prints_every_table(tmp_path, capsys):
    rows = (f"u{person},v{place},{slot * 7200}\n" for person, place, slot, _ in town(80))
    (checkins := tmp_path / "checkins.csv").write_text("user,venue,ts\n" + "".join(rows))
    (friends := tmp_path / "friends.csv").write_text("a,b\nu1,u2\nu3,u4\n")
    accuracy.main([str(checkins), "--friends", str(checkins), str(friends), "--refit", "--devices", "1500"])
    printed = capsys.readouterr().out
    assert len(ast.literal_eval(re.match("Weights: (.*)", printed)[1])) == len(SIGNS) + 1
    aucs = re.search(r"checkins.csv +temporal +\d+ +([\d.]+) / \S+ +\S+ / \S+ +([\d.]+)", printed)
    assert float(aucs[2]) > float(aucs[1]) > 0.5
    assert re.search(r"^match +0\.0127 ", printed, re.MULTILINE)  # one friend among the 79 others
