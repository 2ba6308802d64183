"""The pieces of JSON that OpenRTB 2.6 bid requests are put together from."""

import json
from functools import cache
from typing import NamedTuple

from geosim.streams.analysis.traffic.names import Texts, texts
from geosim.streams.analysis.traffic.population import CITIES, EXCHANGE_SHARES, PUBLISHERS

EXCHANGES = texts([f"rtb{number + 1}" for number in range(len(EXCHANGE_SHARES))])
_GENRES = {"puzzle": "IAB9-30", "weather": "IAB15-10", "news": "IAB12", "chat": "IAB14", "fitness": "IAB7-1"}
_GENRES |= {"recipes": "IAB8", "scores": "IAB17", "radio": "IAB1-6", "travel": "IAB20", "parents": "IAB6"}
_APPS = [(genre, number) for number in range(1, PUBLISHERS // len(_GENRES) + 1) for genre in _GENRES]
PUBLISHER_IDS = texts([f"{genre}-{number}" for genre, number in _APPS])
GRID = 400  # Coordinates take this many steps of 0.0004 degrees across a city, each way.


class Model(NamedTuple):
    share: float
    make: str
    model: str
    os: str
    version: str
    width: int
    height: int


# Tables 4 and 5 of the paper: 60% iOS, 9% tablets.
MODELS = (
    Model(34, "Apple", "iPhone", "iOS", "18.5", 393, 852),
    Model(20, "Apple", "iPhone", "iOS", "17.6", 390, 844),
    Model(6, "Apple", "iPad", "iOS", "18.4", 820, 1180),
    Model(18, "Samsung", "SM-S921U", "Android", "15", 360, 780),
    Model(10, "Google", "Pixel 8", "Android", "15", 412, 915),
    Model(9, "Motorola", "moto g power", "Android", "13", 412, 892),
    Model(3, "Samsung", "SM-X210", "Android", "14", 800, 1280),
)


def _members(**fields: object) -> str:
    return json.dumps(fields, separators=(",", ":"))[1:-1]


def _hardware(model: Model) -> str:
    if model.os == "iOS":
        system = f"{model.model}; CPU OS {model.version.replace('.', '_')} like Mac OS X"
        engine = "605.1.15 (KHTML, like Gecko) Mobile/15E148"
    else:
        system = f"Linux; Android {model.version}; {model.model}; wv"
        engine = "537.36 (KHTML, like Gecko) Version/4.0 Chrome/137.0.7151.89 Mobile Safari/537.36"
    return _members(
        ua=f"Mozilla/5.0 ({system}) AppleWebKit/{engine}",
        devicetype=5 if model.width >= 800 else 4,
        make=model.make,
        model=model.model,
        os=model.os,
        osv=model.version,
        w=model.width,
        h=model.height,
        js=1,
        language="en",
        **({"ext": {"atts": 3}} if model.os == "iOS" else {}),
    )


def _app(genre: str, number: int) -> str:
    bundle = f"com.example.{genre}{number}"
    app = {
        "id": f"{genre}-{number}-app",
        "name": f"{genre.title()} {number}",
        "bundle": bundle,
        "storeurl": f"https://apps.example.com/{bundle}",
        "cat": [_GENRES[genre]],
        "ver": f"{number % 9 + 1}.{number % 4}.0",
        "publisher": {"id": f"{genre}-{number}"},
    }
    return _members(app=app)


def _impression(width: int, height: int, floor: float) -> str:
    banner = {"w": width, "h": height, "pos": 1, "battr": [1, 3, 8], "api": [3, 5, 7]}
    imp = {"id": "1", "banner": banner, "instl": int(height > 400), "tagid": f"slot-{width}x{height}"}
    imp |= {"bidfloor": floor, "bidfloorcur": "USD", "secure": 1}
    return _members(imp=[imp], at=1, tmax=250, cur=["USD"], bcat=["IAB25", "IAB26"])


class Pieces(NamedTuple):
    """Members of JSON objects, without the braces."""

    hardware: Texts
    apps: Texts
    impressions: Texts
    latitudes: Texts
    """At city * GRID + step, as are the longitudes, which carry the rest of `geo`."""
    longitudes: Texts


@cache
def pieces() -> Pieces:
    sizes = (320, 50), (300, 250), (728, 90), (320, 480)
    steps = [(step - GRID / 2) * 0.0004 for step in range(GRID)]
    areas = {city: _members(type=1, country="USA", region=city.state, city=city.name) for city in CITIES}
    return Pieces(
        texts([_hardware(model) for model in MODELS]),
        texts([_app(*app) for app in _APPS]),
        texts([_impression(*size, cents / 100) for size in sizes for cents in range(5, 300, 5)]),
        texts([f'"lat":{city.lat + step:.4f}' for city in CITIES for step in steps]),
        texts([f'"lon":{city.lon + step:.4f},{areas[city]}' for city in CITIES for step in steps]),
    )
