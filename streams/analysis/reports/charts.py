"""The few kinds of chart that reports use, as ECharts options."""

from collections.abc import Mapping, Sequence
from typing import Any

Chart = dict[str, Any]
Points = Sequence[Sequence[Any]]


def axis(name: str, kind: str = "value", **more: Any) -> Chart:
    return {"type": kind, "name": name, "nameLocation": "middle", "nameGap": 32, **more}


def bars(names: Sequence[str], series: Mapping[str, Sequence[float | None]], scale: Chart) -> Chart:
    """Level bars, a group for each name, from the top down."""
    return {
        **_frame(len(series) > 1),
        "pageHeight": 120 + len(names) * (8 + 12 * len(series)),
        "tooltip": {"trigger": "axis", "axisPointer": {"type": "shadow"}},
        "xAxis": scale,
        "yAxis": {"type": "category", "data": list(names), "inverse": True, "axisLabel": {"interval": 0}},
        "series": [{"type": "bar", "name": name, "data": _rounded(values)} for name, values in series.items()],
    }


def plot(kind: str, series: Mapping[str, Points], x: Chart, y: Chart, **style: Any) -> Chart:
    """A "line" or "scatter" for each series of (x, y)."""
    return {
        **_frame(len(series) > 1),
        "xAxis": x,
        "yAxis": y,
        "series": [
            {"type": kind, "name": name, "data": list(map(_rounded, points)), "symbolSize": 7, **style}
            for name, points in series.items()
        ],
    }


def _frame(legend: bool) -> Chart:
    return {"legend": {"show": legend, "top": 0}, "grid": {"top": 36, "right": 30, "bottom": 56, "left": 70}}


def _rounded(values: Sequence[Any]) -> list[Any]:
    return [float(f"{value:.6g}") if isinstance(value, float) else value for value in values]
