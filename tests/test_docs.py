"""The manual's examples run, and its links lead somewhere."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.broker import free_port
from tests.cluster import environment

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_tutorial(cluster, tmp_path):
    script = blocks("tutorial.md", "sh").replace("localhost:9092", cluster.broker).replace("6066", str(free_port()))
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    env = environment(PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}", GEOSIM_PREFIX=cluster.prefix)
    with (tmp_path / "output").open("w") as output:
        arguments = ["bash", "-ec", script.replace(" geosim.", f" {cluster.prefix}.")]
        shell = subprocess.Popen(arguments, cwd=tmp_path, env=env, stdout=output, start_new_session=True)
    try:
        assert shell.wait(200) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert printed.count('"as_of"') == printed.count('"expires"') == 5
    assert re.search(r"[0-9a-f]{16}  found", printed)
    assert "bids.jsonl.gz has grown, and was read from line 2001" in printed
    assert pyarrow.parquet.read_metadata(tmp_path / "links.parquet").num_rows > 1000
    assert len((tmp_path / "audience-ids.csv").read_text().splitlines()) > 100


def test_the_python_page(tmp_path):
    subprocess.run([sys.executable, "-c", blocks("python.md", "python")], cwd=tmp_path, env=environment(), check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], name
