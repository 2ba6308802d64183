"""The reports on places: for the terminal, the page and the dashboard alike."""

from collections.abc import Mapping
from itertools import zip_longest

import numpy as np
from msgspec.structs import astuple

from geosim.scoring.places.impact import agreement
from geosim.streams.analysis.places import charts
from geosim.streams.analysis.places.comparing import MEASURES, RANKS, depths
from geosim.streams.model.places_answers import Comparison, Places
from geosim.streams.model.section import Section

ROWS = 25
CREDIT = "Cities are from GeoNames (CC BY 4.0), and outlines from Natural Earth."

_LOCALNESS = (
    "The mean distance and the radius of gyration, in miles, grow as a city's people go further; "
    "city locality is 1 if they never leave."
)
_BY = {"preference": "where their people go", "impact": "where their visitors come from"}
_BY["both"] = " and ".join(_BY.values())


def sections(places: Places) -> list[Section]:
    parts = preference, impact, _agreement, localness, _distributions, distances, similar
    return [*(section for part in parts for section in part(places, ROWS)), _about(places.notes)]


def preference(places: Places, top: int | None) -> list[Section]:
    rows = [[row.city, row.preference, row.records, round(row.miles), row.band] for row in places.preference[:top]]
    text = "A preference is a share of the city's records. Bands rank its destinations, most preferred first."
    header = ["city", "preference", "records", "miles", "band"]
    return [
        Section(f"Where people from {places.city} go", text, header, rows, *charts.preference_map(places.preference))
    ]


def impact(places: Places, top: int | None) -> list[Section]:
    text = (
        "ImpactRank is high where people from other popular cities go. "
        "A city that does better on D-ImpactRank pulls them from further away."
    )
    rows = [[number, *astuple(row)] for number, row in enumerate(places.impact[:top], 1)]
    drawn = places.impact[:15]
    scores = {name: [getattr(row, rank) for row in drawn] for rank, name in RANKS.items()}
    chart = charts.ranking([row.city for row in drawn], scores)
    return [Section("Cities with most impact", text, ["#", "city", *RANKS.values()], rows, chart)]


def localness(places: Places, top: int | None) -> list[Section]:
    rows = [[row.city, row.records, *_measures(row)] for row in places.localness[:top]]
    return [Section("Localness of the busiest origins", _LOCALNESS, ["city", "records", *MEASURES.values()], rows)]


def distances(places: Places, _: int | None) -> list[Section]:
    rows = [list(astuple(row)) for row in places.distances]
    text = "The share of records within each distance of their origin. Visits within one city have distance 0."
    return [Section("Distance against frequency", text, ["miles", "share"], rows, _curves({"records": places}))]


def similar(places: Places, top: int | None) -> list[Section]:
    text = f"By the cosine of {_BY[places.by]}. A campaign that works in one is worth a trial in the next."
    rows = [list(astuple(row)) for row in places.similar[:top]]
    found = [Section(f"Cities like {places.city}", text if rows else "There are none.", ["city", "similarity"], rows)]
    if places.quality:
        text = "How many of each city's ten most similar are among the tenth that share most lists with it."
        rows = [list(astuple(row)) for row in places.quality]
        found.append(Section("Against your lists", text, ["by", "cities", "P@10", "NDCG@10"], rows))
    return found


def comparison(found: Comparison, sources: Mapping[str, Places], top: int | None) -> list[Section]:
    one, other = found.sources
    means = [[side.source, side.cities, side.origins, *_measures(side)] for side in found.sources]
    local = [
        [pair[0].city, *(value for both in zip(*map(_measures, pair), strict=True) for value in both)]
        for pair in found.localness[:top]
    ]
    tens = zip_longest(one.top_ten, other.top_ten, one.d_top_ten, other.d_top_ten)
    curves = {name: [(row.k, getattr(row, rank)) for row in found.spearman] for rank, name in RANKS.items()}
    return [
        Section(
            "The two sources",
            f"{found.matched:,} cities matched: both sources rank them. The measures are means over origins.",
            ["", "source", "cities", "origins", *MEASURES.values()],
            [[letter, *row] for letter, row in zip("AB", means, strict=True)],
        ),
        Section("Localness side by side", _LOCALNESS, ["city", *_of_both(MEASURES)], local),
        *_histograms(sources),
        Section("Distance against frequency", chart=_curves(sources)),
        Section(
            "Top tens",
            f"{found.top_ten_overlap} are in both by ImpactRank, and {found.d_top_ten_overlap} by D-ImpactRank.",
            ["#", *_of_both(RANKS)],
            [[number, *row] for number, row in enumerate(tens, 1)],
        ),
        Section(
            "Rank agreement",
            "Spearman's rho over each source's top K of the matched cities. Near 1, one can stand in for the other.",
            ["K", *RANKS.values()],
            [list(astuple(row)) for row in found.spearman if row.k in (10, 20, 50, 100, 200, 500, 1000, found.matched)],
            charts.lines(curves, "K", "Spearman's rho", -1),
        ),
    ]


def comparison_page(found: Comparison, sources: Mapping[str, Places]) -> list[Section]:
    maps = [(name, preference(places, ROWS)[0]) for name, places in sources.items()]
    for name, section in maps:
        section.title += f", by {name}"
    notes = [f"{name}: {' '.join(places.notes)}" for name, places in sources.items()]
    return [*comparison(found, sources, ROWS), *(section for _, section in maps), _about(notes)]


def _agreement(places: Places, _: int | None) -> list[Section]:
    plain, far = (np.array([getattr(row, rank) for row in places.impact]) for rank in RANKS)
    curve = [(k, agreement(plain, far, k)) for k in depths(len(plain))]
    text = "Spearman's rho between ImpactRank and D-ImpactRank, over the top K of each. Low means distance matters."
    return [Section("Rank agreement", text, chart=charts.lines({"rho": curve}, "K", "Spearman's rho", -1))]


def _distributions(places: Places, _: int | None) -> list[Section]:
    return _histograms({"origins": places})


def _histograms(sources: Mapping[str, Places]) -> list[Section]:
    found = []
    for measure, name in MEASURES.items():
        samples = {source: np.array([getattr(row, measure) for row in of.localness]) for source, of in sources.items()}
        across = name if measure == "city_locality" else "miles"
        found.append(Section(f"Distribution of {name}", chart=charts.histogram(samples, across)))
    return found


def _curves(sources: Mapping[str, Places]) -> charts.Chart:
    curves = {name: [(row.miles, round(row.share, 4)) for row in places.distances] for name, places in sources.items()}
    return charts.lines(curves, "miles", "share of records within", 0)


def _measures(row: object) -> list[float]:
    distance, radius, locality = (getattr(row, measure) for measure in MEASURES)
    return [round(distance), round(radius), locality]


def _of_both(columns: Mapping[str, str]) -> list[str]:
    return [f"{name} {letter}" for name in columns.values() for letter in "AB"]


def _about(notes: list[str]) -> Section:
    return Section("About the data", " ".join([*notes, CREDIT]))
