import os

import pytest
from click.testing import CliRunner

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import geosim
from tests.naive import SECRET

EVENTS = "device_id,place\n" + "".join(f"d{n},home{n // 2}\n" for n in range(20))


def run(line):
    return CliRunner().invoke(geosim, line.split(), catch_exceptions=False, standalone_mode=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    for name in "events.csv", "other.csv", "logs/a.csv":
        (tmp_path / name).write_text(EVENTS)
    (tmp_path / "secret.csv").write_text(SECRET)
    (tmp_path / "link.csv").symlink_to("events.csv")
    os.link("events.csv", "twin.csv")
    run("ingest events.csv --data store")


def test_no_option_overwrites_an_input_or_the_store(tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for line in (
        "study network events.csv --report events.csv",
        "study network --report other.csv events.csv",
        "study network --data store --report store/secret",
        "study network events.csv --report store/control/new",
        "study fit events.csv --out logs/../events.csv",
        "study fit events.csv --out both.json --report both.json",
        "places preference events.csv --report ./events.csv",
        "audience c --data store --resolve events.csv --out link.csv",
        "audience c --data store --targeted events.csv --out twin.csv",
        "audience c --data store --resolve logs --out logs/a.csv",
        "audience c --data store --secret-file secret.csv --out secret.csv",
        "graph --data store --out store/geosim.json",
    ):
        with pytest.raises(GeosimError, match="choose another file"):
            run(line)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_a_report_replaces_an_earlier_one(tmp_path):
    (tmp_path / "report.html").write_text("<!doctype html>old")
    run("study network events.csv --report report.html")
    assert (tmp_path / "report.html").stat().st_size > 1000
