"""The pieces of JSON that OpenRTB 2.6 bid requests are put together from."""

import json
from functools import cache
from typing import NamedTuple

from geosim.streams.analysis.traffic.hardware import MODELS, Model, user_agent
from geosim.streams.analysis.traffic.names import Texts, texts
from geosim.streams.analysis.traffic.population import CITIES, EXCHANGE_SHARES

EXCHANGES = texts([*(f"rtb{number + 1}" for number in range(len(EXCHANGE_SHARES))), "relay"])
_CATEGORIES = {"puzzle": "IAB9-30", "weather": "IAB15-10", "news": "IAB12", "chat": "IAB14", "fitness": "IAB7-1"}
_CATEGORIES |= {"recipes": "IAB8", "scores": "IAB17", "radio": "IAB1-6", "travel": "IAB20", "parents": "IAB6"}
_GENRES = list(_CATEGORIES)
GRID = 400  # Coordinates take this many steps of 0.0004 degrees across a city, each way.


def _members(**fields: object) -> str:
    return json.dumps(fields, separators=(",", ":"))[1:-1]


def _hardware(model: Model) -> str:
    return _members(
        ua=user_agent(model),
        devicetype=model.devicetype,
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


def _genre_and_number(publisher: int) -> tuple[str, int]:
    return _GENRES[publisher % len(_GENRES)], publisher // len(_GENRES) + 1


def publisher_id(publisher: int) -> str:
    return "{}-{}".format(*_genre_and_number(publisher))


def app(publisher: int) -> str:
    genre, number = _genre_and_number(publisher)
    bundle = f"com.example.{genre}{number}"
    return (
        f'"app":{{"id":"{genre}-{number}-app","name":"{genre.title()} {number}","bundle":"{bundle}",'
        f'"storeurl":"https://apps.example.com/{bundle}","cat":["{_CATEGORIES[genre]}"],'
        f'"ver":"{number % 9 + 1}.{number % 4}.0","publisher":{{"id":"{genre}-{number}"}}}}'
    )


def site(publisher: int) -> str:
    genre, number = _genre_and_number(publisher)
    domain = f"{genre}{number}.example.com"
    return (
        f'"site":{{"id":"{genre}-{number}-site","domain":"{domain}","page":"https://{domain}/latest",'
        f'"cat":["{_CATEGORIES[genre]}"],"publisher":{{"id":"{genre}-{number}"}}}}'
    )


def browser_ids(device: str, shared_id: str) -> str:
    """Further members of `user`, from a browser's canonical id."""
    eid = f'{{"source":"pubcid.org","uids":[{{"id":"{shared_id}","atype":1}}]}}'
    return f',"buyeruid":"{device.removeprefix("buyeruid:")}","eids":[{eid}]'


def source(auction: str, exchange: int, publisher: int) -> str:
    """A further member of the request. Every exchange that sells a session gives it the same `tid`."""
    node = f'{{"asi":"{EXCHANGES[exchange]}.example.com","sid":"{publisher}","hp":1}}'
    return f',"source":{{"tid":"{auction}","schain":{{"complete":1,"ver":"1.0","nodes":[{node}]}}}}'


def _impression(width: int, height: int, floor: float) -> str:
    banner = {"w": width, "h": height, "pos": 1, "battr": [1, 3, 8], "api": [3, 5, 7]}
    imp = {"id": "1", "banner": banner, "instl": int(height > 400), "tagid": f"slot-{width}x{height}"}
    imp |= {"bidfloor": floor, "bidfloorcur": "USD", "secure": 1}
    return _members(imp=[imp], at=1, tmax=250, cur=["USD"], bcat=["IAB25", "IAB26"])


class Pieces(NamedTuple):
    """Members of JSON objects, without the braces."""

    hardware: Texts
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
        texts([_impression(*size, cents / 100) for size in sizes for cents in range(5, 300, 5)]),
        texts([f'"lat":{city.lat + step:.4f}' for city in CITIES for step in steps]),
        texts([f'"lon":{city.lon + step:.4f},{areas[city]}' for city in CITIES for step in steps]),
    )
