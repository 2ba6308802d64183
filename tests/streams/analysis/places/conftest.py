import json
import random

import pytest
from click.testing import CliRunner

from geosim.streams.ui.cli import geosim

POINTS = {
    "Austin": (30.2672, -97.7431),
    "Chicago": (41.8781, -87.6298),
    "Denver": (39.7392, -104.9903),
    "Seattle": (47.6062, -122.3321),
    "Stockholm": (59.3293, 18.0686),
}


class Command:
    def __init__(self, folder):
        self.folder = folder

    def file(self, text, name="input.csv"):
        (path := self.folder / name).write_text(text, encoding="utf-8")
        return path

    def text(self, *words):
        result = CliRunner().invoke(geosim, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def __call__(self, *words):
        return json.loads(self.text("places", *words, "--json"))

    def records(self, *words):
        return {row["city"]: row["records"] for row in self("preference", *words, "--top", 0)}


@pytest.fixture
def run(tmp_path):
    return Command(tmp_path)


@pytest.fixture(scope="session")
def checkins():
    """(user, city, lat, lon) of 200 users, who mostly stay at home and otherwise favour Chicago."""
    chance, cities, rows = random.Random(0), list(POINTS), []
    for user in range(200):
        for _ in range(30):
            city = cities[user % 5] if chance.random() < 0.7 else chance.choice([*cities, "Chicago", "Chicago"])
            rows.append((f"u{user}", city, *(round(part + chance.uniform(-0.01, 0.01), 5) for part in POINTS[city])))
    chance.shuffle(rows)
    return rows


@pytest.fixture
def checkin_file(run, checkins):
    return run.file("user,lat,lon\n" + "".join(f"{user},{lat},{lon}\n" for user, _, lat, lon in checkins), "visits.csv")
