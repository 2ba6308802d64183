"""`geosim study traffic`: Tables 1, 3 to 5, 7 and 8, and Figure 5, of the paper."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from geosim.scoring.arrays import among
from geosim.scoring.studies import coordinates
from geosim.scoring.visits import Visits
from geosim.streams.analysis.reports.charts import axis, bars, plot
from geosim.streams.analysis.studies.data import Report, distinct_sources, exchange_label
from geosim.streams.analysis.studies.tally import Tally
from geosim.streams.files.source import Source
from geosim.streams.model.section import Section
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.wall import Wall

FIELDS = (
    *("time", "dimensions", "device_id", "ifa", "device_type", "os", "user_agent", "categories", "area"),
    *("coordinates", "referrer", "publisher", "url", "ip", "connection_type"),
)
_EXCHANGES_SHOWN = 12
Entry = dict[str, Any]


def study(sources: Iterable[Source], wall: Wall) -> Report:
    tally = Tally(wall)
    for source in distinct_sources(sources):
        if source.piped:
            raise GeosimError("The traffic study reads its input twice, so it needs a file, not a pipe.")
        tally.add(source)
    if not tally.exchanges:
        raise GeosimError("These files hold no events.")
    devices, positions = Visits.merge(tally.devices), Visits.merge(tally.positions)
    piled = positions.where(coordinates.piled(positions) & (positions.slot > 0))
    moved = Counter(dict(enumerate(np.bincount(piled.slot - 1, piled.count).astype(np.int64).tolist())))
    tally.counts["coordinates", "piled"].update(moved)
    tally.counts["coordinates", "plausible"].subtract(moved)

    def counted(kind: str, exchange: int | None = None) -> dict[str, int]:
        own = ((name, c) for (of, name), c in tally.counts.items() if of == kind)
        totals = Counter({name: c.total() if exchange is None else c[exchange] for name, c in own})
        return dict((+totals).most_common())

    instances = np.bincount(devices.timed("any").other.astype(np.int64), minlength=len(tally.exchanges)).tolist()
    ifas = devices.where(devices.slot > 0)
    ifa_counts = np.bincount(ifas.other.astype(np.int64), minlength=len(tally.exchanges)).tolist()
    exchanges: dict[str, Entry] = {}
    for name, number in sorted(tally.exchanges.items()):
        verdicts, present = counted("verdict", number), counted("field", number)
        exchanges[exchange_label(name)] = {
            "requests": (requests := sum(verdicts.values())),
            "accepted": verdicts.pop("accept", 0),
            "dropped": verdicts,
            "devices": instances[number],
            "ifas": ifa_counts[number],
            "fields": {field: present.get(field, 0) / requests for field in FIELDS},
            "coordinates": counted("coordinates", number),
        }
    largest = sorted(sorted(exchanges, key=lambda name: -exchanges[name]["requests"])[:_EXCHANGES_SHOWN])
    numbers = {exchange_label(name): number for name, number in tally.exchanges.items()}
    overlaps = _overlaps({name: ifas.key[ifas.other == numbers[name]] for name in largest})
    result: Entry = {
        "requests": sum(entry["requests"] for entry in exchanges.values()),
        "devices": len(devices.fanout()[0]),
        "exchanges": exchanges,
        "device_types": counted("device_type"),
        "operating_systems": counted("os"),
        "ifa_overlap": overlaps,
        "coordinates": counted("coordinates"),
    }
    sections = _sections(result, {name: exchanges[name] for name in largest})
    step, cells = coordinates.cells(positions)
    return Report(result, [*sections, *([_map(step, cells.tolist())] if len(cells) else [])])


def _overlaps(ifas: dict[str, Any]) -> list[Entry]:
    """As in Table 8, the share is of the ids seen on either exchange."""
    pairs = ((a, b, int(among(ifas[a], ifas[b]).sum())) for a, b in combinations(ifas, 2))
    return [
        {"exchanges": [a, b], "shared": both, "share": both / (len(ifas[a]) + len(ifas[b]) - both)}
        for a, b, both in pairs
        if both
    ]


def _sections(result: Entry, shown: dict[str, Entry]) -> list[Section]:
    exchanges = result["exchanges"]
    instances = max(1, sum(entry["devices"] for entry in exchanges.values()))
    given = {name: max(1, sum(entry["coordinates"].values())) for name, entry in shown.items()}
    sections = [
        Section(
            "Volume by exchange",
            "Devices and IFAs are those of accepted requests, and count once on each exchange. If few requests are "
            "accepted, `geosim check` shows why.",
            ["exchange", "requests", "accepted", "devices", "share of devices", "IFAs"],
            [
                [name, e["requests"], e["accepted"], e["devices"], e["devices"] / instances, e["ifas"]]
                for name, e in exchanges.items()
            ],
            bars(list(shown), {k: [e[k] for e in shown.values()] for k in ("requests", "accepted")}, axis("requests")),
        ),
        Section(
            "Which fields each exchange sends",
            "The share of its requests with each field. The network needs a device id and an address or coordinates, "
            "and `geosim study interests` a publisher.",
            ["field", *shown],
            [[field.replace("_", " "), *(entry["fields"][field] for entry in shown.values())] for field in FIELDS],
        ),
        _shares("device type", result["device_types"]),
        _shares("operating system", result["operating_systems"]),
        Section(
            "IFAs seen on two exchanges",
            "The share is of the IFAs seen on either. These are real twins: try `geosim study same-user --split ifa`."
            if result["ifa_overlap"]
            else "No IFA was seen on two exchanges.",
            ["exchanges", "IFAs", "share"],
            [[" / ".join(entry["exchanges"]), entry["shared"], entry["share"]] for entry in result["ifa_overlap"]],
        ),
    ]
    if result["coordinates"]:
        sections.append(
            Section(
                "Quality of coordinates",
                "Each request with coordinates gets the first that applies; the columns are shares within an exchange. "
                f"Coarse ones have at most two decimals, and piled ones lie where {coordinates.PILE} devices do "
                "exactly. Use --location cell only if most are plausible.",
                ["quality", "requests", *shown],
                [
                    [quality.replace("_", " "), result["coordinates"].get(quality, 0)]
                    + [entry["coordinates"].get(quality, 0) / given[name] for name, entry in shown.items()]
                    for quality in coordinates.QUALITIES
                ],
            )
        )
    return sections


def _shares(what: str, counts: dict[str, int]) -> Section:
    rows = [[name, count, count / sum(counts.values())] for name, count in counts.items()]
    chart = bars(list(counts), {"requests": list(counts.values())}, axis("requests"))
    return Section(f"Requests by {what}", "", [what, "requests", "share"], rows, chart)


def _map(step: float, cells: list[list[float]]) -> Section:
    points = [[lon, lat, round(float(np.log10(devices)), 2)] for lon, lat, devices in cells]
    chart = plot("scatter", {"devices": points}, axis("longitude", scale=True), axis("latitude", scale=True))
    scale = {"show": False, "dimension": 2, "min": 0.5, "max": max(point[2] for point in points)}
    chart |= {
        "pageHeight": 520,
        "visualMap": scale | {"inRange": {"symbolSize": [3, 12], "color": ["#9db7e8", "#12307a"]}},
    }
    return Section(
        "Where devices say they are",
        f"Accepted requests in cells of {step:g} degrees, darker for more devices, with no map behind them. Cells with "
        f"under {coordinates.FEWEST_IN_A_CELL} devices are left out. Dots in the sea, on a diagonal or in Antarctica "
        "are bad coordinates.",
        chart=chart,
    )
