import json
import os
import re
import shutil
import subprocess

import pytest

from geosim.streams.analysis.reports.page import render, show
from geosim.streams.model.section import Section

MARKUP = "</script><b>bold</b> & <!--"
CHART = {"xAxis": {"data": [MARKUP]}, "yAxis": {}, "series": [{"type": "bar", "data": [1]}]}
SECTIONS = [Section(MARKUP, MARKUP, ["name", "share"], [[MARKUP, 0.25], ["none", None]], CHART)]


def test_a_page_holds_its_data_and_fetches_nothing():
    page = render(MARKUP, SECTIONS)
    assert "<b>bold" not in page
    assert json.loads(re.search(r'application/json">(.*?)</script>', page)[1])[0]["rows"][0] == [MARKUP, 0.25]
    assert not re.search(r"(src|href)=", re.sub(r"(?s)<script>.*?</script>", "", page))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_chart_and_keeps_text_as_text(tmp_path):
    (tmp_path / "page.html").write_text(render("Report", SECTIONS), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "page.html").as_uri()]
    drawn = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    main = drawn[drawn.index("<main>") : drawn.index("</main>")]
    assert "<canvas" in main
    assert ">&lt;/script&gt;&lt;b&gt;bold&lt;/b&gt; &amp; &lt;!--</td>" in main
    assert '<td class="number">0.2500</td>' in main


def test_the_terminal_gets_tables_and_not_bare_charts(capsys):
    show([Section("Shares", "Read down.", ["name", "share"], [["a", 0.25], ["b", None]]), Section("Plot", chart=CHART)])
    assert capsys.readouterr().out == "Shares\nname   share\na     0.2500\nb          -\nRead down.\n"
