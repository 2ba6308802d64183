"""One part of a report: a title, a table and a chart."""

from typing import Any

import msgspec


class Section(msgspec.Struct):
    title: str
    text: str = ""
    """How to read it, and what to do next."""
    header: list[str] = []
    rows: list[list[Any]] = []
    """Cells are text, Python numbers or None."""
    chart: dict[str, Any] | None = None
    """An ECharts option, as plain JSON. Its `pageHeight`, if any, is the chart's height in pixels."""
    maps: dict[str, dict[str, Any]] = {}
    """GeoJSON to register by name before the chart is drawn."""
