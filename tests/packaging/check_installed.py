"""geosim as users install it, with freshly resolved dependencies. It downloads, so it runs only when named."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.cluster import event, until
from tests.served import call, served

ROOT = Path(__file__).resolve().parents[2]
UV = os.environ.get("UV", "uv")


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True)


@pytest.fixture(params=["wheel", "git"])
def program(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripts = tmp_path / "venv" / "bin"
    if request.param == "wheel":
        run(UV, "venv", "--quiet", "--python", ">=3.11,<3.15", "venv", cwd=tmp_path)
        run(UV, "build", "--quiet", "--out-dir", tmp_path / "dist", cwd=ROOT)
        [wheel] = (tmp_path / "dist").glob("*.whl")
        run(UV, "pip", "install", "--quiet", "--python", scripts / "python", wheel, cwd=tmp_path)
    else:
        run(UV, "venv", "--quiet", "--seed", "--python", ">=3.11,<3.15", "venv", cwd=tmp_path)
        run(scripts / "pip", "install", "--quiet", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    return [str(scripts / "geosim")]


@pytest.mark.timeout(900)
def test_the_demo_and_a_worker_run_outside_the_checkout(program, cluster, tmp_path):
    for name in "scoring", "streams":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is a module of the user, and no part of geosim.')")
    python = Path(program[0]).with_name("python")
    run(python, "-c", "import geosim; [getattr(geosim, name) for name in geosim.__all__]", cwd=tmp_path)
    [installed] = python.parents[1].glob("lib/*/site-packages/geosim-*.dist-info/RECORD")
    top_level = {line.partition("/")[0] for line in installed.read_text().splitlines()}
    assert top_level == {"..", "geosim", installed.parent.name}

    with served(tmp_path, "demo", "--devices", 20_000, program=program, PYTHONPATH=str(tmp_path)) as demo:
        until(lambda: any(one["strongest"] for one in call(demo.port, "/api/updates").json), "an update")
        until(lambda: call(demo.port, "/api/places", {"sections": True}).status == 200, "the city views")
        for asset in (
            *(ROOT / "streams/ui/web/assets").iterdir(),
            ROOT / "streams/analysis/reports/assets/echarts.min.js",
        ):
            assert call(demo.port, f"/assets/{asset.name}").status == 200, asset.name

    worker = cluster.start("--partitions", 2, program=program)
    cluster.settled()
    cluster.publish("requests", [event("phone", "home"), event("tablet", "home")])
    cluster.seed("one", ["phone"])
    cluster.settled()
    [update] = cluster.latest("neighbours").values()
    assert update["neighbours"][0]["device"] == worker.client.key("tablet")
