"""Every measure of one source, from its counts between cities."""

from collections.abc import Sequence

import numpy as np

from geosim.scoring.arrays import Floats, Ints, Mask, distinct
from geosim.scoring.places.flows import Flows
from geosim.scoring.places.impact import d_impact_rank, impact_rank
from geosim.scoring.places.preference import BANDS, Preference, bands, miles
from geosim.scoring.places.similar import FEATURES, Similarity
from geosim.streams.analysis.places.atlas import Atlas
from geosim.streams.model import places_answers
from geosim.streams.model.calls import GetPlaces
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.gazetteer.names import names

DISTANCES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 12_500)


def analyse(flows: Flows, asked: GetPlaces, atlas: Atlas, notes: Sequence[str] = ()) -> places_answers.Places:
    """Pairs of cities with few devices count towards the measures, but neither they nor their cities are named."""
    if asked.by not in FEATURES:
        raise GeosimError(f"--by must be one of {', '.join(FEATURES)}.")
    source = _Source(flows, asked, atlas)
    preference, labels = source.preference, source.labels
    impact, d_impact = impact_rank(preference), d_impact_rank(preference)
    origins = np.flatnonzero(preference.outflow)
    busiest = _best_first(origins, preference.outflow)
    if (chosen := busiest[0] if asked.city is None else source.origin(asked.city)) is None:
        raise GeosimError(
            f"--city names no origin that has {asked.min_records:,} records: `geosim places localness` lists them."
        )
    measures = np.column_stack(preference.localness())
    similar, cosines = Similarity(preference, impact, asked.by).ranked(int(origins.searchsorted(chosen)))
    told = [
        *notes,
        f"{preference.records.sum():,} records lead from {len(origins):,} origins to {len(labels):,} cities.",
    ]
    if hidden := int((~source.shown).sum()):
        told.append(f"{hidden:,} pairs of cities with under {asked.min_devices} devices are counted but not shown.")
    quality = []
    if asked.lists:
        lists = [origins.searchsorted(listed).tolist() for listed in source.listed(asked.lists, told)]
        quality = [places_answers.Quality(by, *Similarity(preference, impact, by).quality(lists)) for by in FEATURES]
    ranked = _best_first(distinct(np.append(origins, preference.destination[source.shown])), impact)
    within = preference.within(np.array(DISTANCES, np.float64)).tolist()
    return places_answers.Places(
        localness=[
            places_answers.Localness(labels[i], int(preference.outflow[i]), *measures[i].tolist()) for i in busiest
        ],
        impact=[places_answers.Impact(labels[i], float(impact[i]), float(d_impact[i])) for i in ranked],
        distances=list(map(places_answers.Within, DISTANCES, within)),
        city=labels[chosen],
        preference=source.preferred(chosen),
        by=asked.by,
        similar=[places_answers.Similar(labels[i], float(c)) for i, c in zip(origins[similar], cosines, strict=True)],
        quality=quality,
        notes=told,
    )


class _Source:
    """The flows within the limits, among cities numbered from 0."""

    def __init__(self, flows: Flows, asked: GetPlaces, atlas: Atlas) -> None:
        self._atlas = atlas
        keep = _kept(flows, asked, atlas)
        records = flows.records.where(keep)
        self.shown = flows.devices.count[keep] >= asked.min_devices
        cities = distinct(np.append(records.key, records.other))
        self._number = {city: at for at, city in enumerate(cities.tolist())}
        self.labels = list(map(atlas.label, self._number))
        self._points = np.array([(town.latitude, town.longitude) for town in map(atlas.town, self._number)])
        origin, destination = cities.searchsorted(records.key), cities.searchsorted(records.other)
        distance = miles(*self._points[origin].T, *self._points[destination].T)
        self.preference = Preference(len(cities), origin, destination, records.count, distance)

    def origin(self, name: str) -> int | None:
        """The likeliest of the origins that a name could mean."""
        known = (self._number.get(city) for city in self._atlas.cities(name))
        return next((at for at in known if at is not None and self.preference.outflow[at]), None)

    def listed(self, lists: list[list[str]], notes: list[str]) -> list[list[int]]:
        origins = {name: self.origin(name) for name in {name for listed in lists for name in listed}}
        found = [sorted({at for name in listed if (at := origins[name]) is not None}) for listed in lists]
        if max(map(len, found)) < 2:
            raise GeosimError("None of the lists names two of the origins, so there is nothing to judge against.")
        matched = sum(at is not None for at in origins.values())
        notes.append(f"{matched:,} of the {len(origins):,} names in the lists are origins.")
        return found

    def preferred(self, origin: int) -> list[places_answers.Preferred]:
        flow, labels = self.preference, self.labels
        rows = _best_first(np.flatnonzero(self.shown & (flow.origin == origin)), flow.share)
        band_names = (list(BANDS)[band] for band in bands(flow.records[rows]))
        columns = (column[rows].tolist() for column in (flow.destination, flow.share, flow.records, flow.distance))
        return [
            places_answers.Preferred(
                labels[origin], labels[city], share, records, far, band, *self._points[city].tolist()
            )
            for city, share, records, far, band in zip(*columns, band_names, strict=True)
        ]


def _kept(flows: Flows, asked: GetPlaces, atlas: Atlas) -> Mask:
    """The rows with both ends in the region, from origins with enough records and a row that can be shown."""
    records = flows.records
    cities = distinct(np.append(records.key, records.other))
    inside = names().region(asked.region) if asked.region else lambda _: True
    usable = np.array([atlas.has(city) and inside(atlas.town(city)) for city in cities.tolist()], np.bool_)
    origin = cities.searchsorted(records.key)
    keep: Mask = usable[origin] & usable[cities.searchsorted(records.other)]
    if not keep.any():
        raise GeosimError(
            "No record has both its cities in that region."
            if len(records)
            else f"No records are left to count; a device needs {asked.min_visits:,} visits to cities (--min-visits)."
        )
    keep &= np.bincount(origin, records.count * keep)[origin] >= asked.min_records
    if not keep.any():
        raise GeosimError(f"No city is the origin of {asked.min_records:,} records: lower --min-records.")
    keep &= np.bincount(origin, keep & (flows.devices.count >= asked.min_devices))[origin] > 0
    if not keep.any():
        raise GeosimError(f"No pair of cities has the {asked.min_devices} devices that --min-devices asks for.")
    return keep


def _best_first(numbers: Ints, scores: Floats) -> list[int]:
    ordered: list[int] = numbers[np.argsort(-scores[numbers], kind="stable")].tolist()
    return ordered
