"""Times `geosim places impact` on generated check-ins, by default as many as the paper had.

python -m benchmarks.places [--checkins N] [--uuids]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv

from geosim.streams.wall.gazetteer.towns import gazetteer

CHECKINS_A_USER = 29  # 35 million from 1.2 million users
AT_HOME = 0.7


def write_checkins(path: Path, checkins: int, uuids: bool, seed: int = 0) -> None:
    """In time order, so that users are mixed. Towns are drawn by population, and points scatter round them."""
    random = np.random.default_rng(seed)
    towns = [town for town in gazetteer().towns if town.countrycode == "US"]
    points = np.array([(town.latitude, town.longitude) for town in towns])
    people = np.cumsum([town.population for town in towns])
    users = max(1, checkins // CHECKINS_A_USER)
    homes = people.searchsorted(random.integers(people[-1], size=users))
    ids = pa.array([f"{user:08x}-269e-4d37-b2a7-4de452e6b438" if uuids else str(user) for user in range(users)])
    with path.open("wb") as file:
        for start in range(0, checkins, 1_000_000):
            rows = min(1_000_000, checkins - start)
            user = (random.random(rows) ** 2 * users).astype(np.int64)  # A few users check in very often.
            away = people.searchsorted(random.integers(people[-1], size=rows))
            town = np.where(random.random(rows) < AT_HOME, homes[user], away)
            lat, lon = (points[town] + random.normal(0, 0.02, (rows, 2))).round(6).T
            ts = 1_262_304_000 + start + np.arange(rows)
            columns = {"user": ids.take(user), "ts": ts, "lat": lat, "lon": lon, "venue": town * 100 + user % 100}
            pyarrow.csv.write_csv(
                pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=not start, quoting_style="none")
            )


@click.command()
@click.option("--checkins", type=click.IntRange(100_000), default=35_000_000)
@click.option("--uuids", is_flag=True, help="Users have advertising ids, not numbers as in Gowalla.")
def main(checkins: int, uuids: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_checkins(path := Path(folder) / "checkins.csv", checkins, uuids)
        command = [sys.executable, "-c", "from streams.cli import main; main()", "places", "impact", "--json", path]
        began = time.monotonic()
        ranking = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        seconds, used = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = {"seconds": seconds, "cpu_seconds": used.ru_utime + used.ru_stime, "peak_gb": used.ru_maxrss / 1e6}
    rounded = {name: round(value, 1) for name, value in figures.items()}
    click.echo(json.dumps({"checkins": checkins, **rounded, "first": ranking[0]["city"]}))


if __name__ == "__main__":
    main()
