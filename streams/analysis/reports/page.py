"""A report is a list of sections. The same list makes a page, the terminal's tables and the dashboard's JSON."""

import base64
import hashlib
import html
import textwrap
from collections.abc import Sequence
from pathlib import Path

import msgspec

from geosim.streams.model.section import Section

ASSETS = Path(__file__).parent / "assets"
_START = 'drawSections(document.querySelector("main"), JSON.parse(document.getElementById("sections").textContent));'


def render(title: str, sections: Sequence[Section]) -> str:
    """One page that needs no network, and whose policy lets it run only its own scripts."""
    scripts = [_asset("echarts.min.js"), _asset("sections.js"), _START]
    allowed = " ".join(f"'sha256-{base64.b64encode(hashlib.sha256(s.encode()).digest()).decode()}'" for s in scripts)
    policy = f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data:"
    # With no "<" in it, no text can end the element that holds the JSON.
    data = msgspec.json.encode(list(sections)).decode().replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(title)}</title>
<style>{_asset("sections.css")}</style>
</head>
<body class="report-page">
<h1>{html.escape(title)}</h1>
<noscript>This report draws its tables and charts with JavaScript.</noscript>
<main></main>
<script id="sections" type="application/json">{data}</script>
{"".join(f"<script>{script}</script>" for script in scripts)}
</body>
</html>
"""


def show(sections: Sequence[Section]) -> None:
    """Prints the sections' tables and text. A section that is only a chart is left to the page."""
    from geosim.streams.analysis.reports.output import say, table

    for number, section in enumerate(s for s in sections if s.rows or not s.chart):
        if number:
            say()
        say(section.title)
        if section.rows:
            table((["-" if cell is None else cell for cell in row] for row in section.rows), section.header)
        for line in textwrap.wrap(section.text, 100):
            say(line)


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")
