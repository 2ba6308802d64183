import ast
import gzip
import re

from benchmarks import accuracy
from geosim.scoring.match import SIGNS
from tests.networks import town


def test_it_refits_and_prints_every_table(tmp_path, capsys):
    def write(name, header, rows):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        text = "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)

    visits = [(f"u{person}", f"v{place}", slot * 7200) for person, place, slot, _ in town(60)]
    for name in accuracy.CHECK_INS.values():
        write(name, "user,venue,ts", visits)
    write(accuracy.UNDATED_COUNTS, "user,venue,count", [(*row[:2], 2) for row in visits])
    write(accuracy.FRIENDS, "a,b", [("u1", "u2"), ("u3", "u4")])
    both_devices = [(f"{user}-{kind}", kind, *rest) for user, *rest in visits for kind in (2, 4)]
    write("crossdevice/visits.csv.gz", "device_id,devicetype,place,ts", both_devices)
    write("crossdevice/owners.csv", "owner,device_id", {(row[0][:-2], row[0]) for row in both_devices})

    accuracy.main([str(tmp_path), "--refit", "--devices", "200", "--egos", "100"])
    printed = capsys.readouterr().out
    assert len(ast.literal_eval(re.match("Weights: (.*)", printed)[1])) == len(SIGNS) + 1
    assert re.search(r"match, cross-validated +1.0000 +1.0000", printed)
    assert float(re.search(r"^default +([\d.]+) /", printed, re.MULTILINE)[1]) > 0.8
    aucs = re.search(r"New York +temporal +\d+ +([\d.]+) / \S+ +\S+ / \S+ +([\d.]+)", printed)
    assert float(aucs[2]) > float(aucs[1]) > 0.5
    assert re.search(r"^match +0\.0169 ", printed, re.MULTILINE)  # one friend among the 59 others
