import json

import pytest
from click.testing import CliRunner

from geosim.streams.analysis.traffic import Traffic
from geosim.streams.ui.cli import geosim
from tests.naive import SECRET


@pytest.fixture(scope="session")
def run():
    """Runs a command, and gives what it printed, decoded if that is JSON."""

    def run(*words):
        result = CliRunner().invoke(
            geosim, list(map(str, words)), env={"GEOSIM_SECRET": SECRET}, catch_exceptions=False, standalone_mode=False
        )
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return run


@pytest.fixture
def write(tmp_path):
    def write(*lines, name="input.csv"):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def batch():
    [batch] = Traffic(1_500, seed=4, end_ms=1_750_000_000_000).batches()
    return batch


@pytest.fixture(scope="session")
def requests(batch, tmp_path_factory):
    path = tmp_path_factory.mktemp("traffic") / "requests.jsonl"
    path.write_bytes(b"\n".join(batch.requests()))
    return path


@pytest.fixture
def store(run, requests, tmp_path):
    run("ingest", requests, "--data", tmp_path / "store")
    return tmp_path / "store"
