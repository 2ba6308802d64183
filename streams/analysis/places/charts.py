"""The pictures of the reports on places, as ECharts options."""

import gzip
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np

from geosim.scoring.arrays import Floats
from geosim.scoring.places.preference import BANDS
from geosim.streams.model.places_answers import Preferred

Chart = dict[str, Any]

# The paper's red, blue, cyan and yellow. The dots' sizes tell the bands apart too.
_DOTS = (("#d62728", 17), ("#1f4fbf", 12), ("#17becf", 8), ("#e6b800", 6))
_GRID = {"left": 70, "right": 30, "top": 50, "bottom": 55}
_BINS = 15


def preference_map(preferred: Sequence[Preferred]) -> tuple[Chart, dict[str, dict[str, Any]]]:
    """The chart, which opens on all but the furthest few dots, and the outlines under it."""
    points = np.array([(row.lon, row.lat) for row in preferred])
    low, high = np.quantile(points, 0.05, axis=0, method="lower"), np.quantile(points, 0.95, axis=0, method="higher")
    margin = np.maximum((high - low) * 0.1, 3)
    (west, south), (east, north) = (low - margin).tolist(), (high + margin).tolist()
    series = [
        {
            "type": "scatter",
            "coordinateSystem": "geo",
            "name": band,
            "symbolSize": size,
            "z": size,
            "itemStyle": {"color": colour, "borderColor": "#fff", "opacity": 0.9},
            "data": [
                {"name": f"{row.city}: {row.preference:.2%}", "value": [row.lon, row.lat]}
                for row in preferred
                if row.band == band
            ],
        }
        for band, (colour, size) in zip(BANDS, _DOTS, strict=True)
    ]
    geo = {
        "map": "outlines",
        "roam": True,
        "silent": True,
        "boundingCoords": [[west, north], [east, south]],
        "aspectScale": max(0.4, float(np.cos(np.radians((north + south) / 2)))),
        "itemStyle": {"areaColor": "#eef0f2", "borderColor": "#a9b0b8"},
    }
    legend = {"top": 0, "backgroundColor": "#fff", "z": 100}
    chart = {"pageHeight": 520, "geo": geo, "series": series, "legend": legend, "tooltip": {"formatter": "{b}"}}
    return chart, {"outlines": _outlines()}


@cache
def _outlines() -> dict[str, Any]:
    """Countries and US states, simplified from Natural Earth's 1:50m maps, which are in the public domain."""
    rings = msgspec.json.decode(
        gzip.decompress((files("geosim.streams.analysis.places") / "outlines.json.gz").read_bytes())
    )
    land = {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}
    return {"type": "FeatureCollection", "features": [{"type": "Feature", "properties": {}, "geometry": land}]}


def lines(curves: Mapping[str, Sequence[tuple[float, float | None]]], across: str, up: str, least: int) -> Chart:
    """Curves of values up to 1, over a logarithmic axis."""
    series = [{"type": "line", "name": name, "data": list(map(list, points))} for name, points in curves.items()]
    return _axes({"type": "log", "name": across, "min": "dataMin", "max": "dataMax"}, up, series, min=least, max=1)


def histogram(samples: Mapping[str, Floats], across: str) -> Chart:
    """Each sample as shares of itself, so that sources of different sizes can be compared."""
    most = max(float(sample.max()) for sample in samples.values()) or 1
    unit = 10 ** np.floor(np.log10(most / _BINS))
    width = float(next(unit * step for step in (1, 2, 5, 10) if unit * step * _BINS >= most))
    edges = np.arange(int(most / width) + 2) * width
    series = [
        {"type": "bar", "name": name, "data": np.round(np.histogram(sample, edges)[0] / len(sample), 4).tolist()}
        for name, sample in samples.items()
    ]
    bins = [f"{edge:,.4g}-{edge + width:,.4g}" for edge in edges[:-1].tolist()]
    return _axes({"type": "category", "name": across, "data": bins}, "share of origins", series) | {"pageHeight": 280}


def ranking(cities: Sequence[str], scores: Mapping[str, Sequence[float]]) -> Chart:
    return {
        "pageHeight": 90 + 26 * len(cities),
        "grid": {**_GRID, "left": 190, "bottom": 30},
        "legend": {"top": 0},
        "tooltip": {"trigger": "axis"},
        "xAxis": {"type": "value"},
        "yAxis": {"type": "category", "data": list(cities), "inverse": True},
        "series": [{"type": "bar", "name": name, "data": np.round(bars, 5).tolist()} for name, bars in scores.items()],
    }


def _axes(across: Chart, up: str, series: list[Chart], **limits: int) -> Chart:
    return {
        "grid": _GRID,
        "legend": {"top": 0, "show": len(series) > 1},
        "tooltip": {"trigger": "axis"},
        "xAxis": {**across, "nameLocation": "middle", "nameGap": 32, "axisLine": {"onZero": False}},
        "yAxis": {"type": "value", "name": up, "nameLocation": "middle", "nameGap": 45, **limits},
        "series": series,
    }
