"""The columns of check-ins, of trips and of the user's own places."""

import re
from collections.abc import Collection, Mapping, Sequence

from geosim.streams.files.inspection.sample import Sample
from geosim.streams.files.layout import Layout, has_device
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed
from geosim.streams.wall.reading.naming.plans import Plan

_TRIP = {
    "origin": "origin_city origin_airport orig from from_city source src home home_city departure",
    "destination": "destination_city destination_airport dest dest_city to to_city target dst arrival hotel_city",
    "origin_state": "origin_region from_state",
    "destination_state": "destination_region dest_state to_state",
    "origin_country": "from_country",
    "destination_country": "dest_country to_country",
    "count": "visits records queries bookings trips flights",
}
_OWN = {
    "code": "iata iata_code id key place place_id airport airport_code",
    "name": "place_name",
    "city": "city_name town",
    "state": "region",
    "lat": "latitude latitude_deg",
    "lon": "lng long longitude longitude_deg",
}


class Journeys(Layout):
    """Trips if there is an origin and a destination, and otherwise check-ins."""

    FIELDS = tuple(dict.fromkeys([*_TRIP, *fields.FIELDS]))
    EXAMPLE = "user,lat,lon or user,city or origin,destination. Add one, or map its names with --column FIELD=NAME"

    def __init__(self, columns: Mapping[str, str], envelope: str | None, timed: bool) -> None:
        super().__init__(columns, envelope)
        # A booking's date may well lie ahead, so it is read only for --since and --until.
        self._of_trips = {
            *fields.IDS,
            "exchange",
            "test",
            *fields.PRIVACY,
            "country",
            *(("ts", "date") if timed else ()),
        }

    def field_named(self, name: str) -> str | None:
        return _field(_TRIP, name) or super().field_named(name)

    def is_header(self, known: Collection[str]) -> bool:
        return _are_trips(known) or (has_device(known) and ("city" in known or "lat" in known))

    def is_json_table(self, head: bytes) -> bool:
        first = head.partition(b"}")[0].decode(errors="replace")
        return first.count("{") == 1 and _are_trips(self.known(re.findall(r'"([^"]*)"\s*:', first)))

    def choose(self, names: Sequence[str], naming: Naming) -> Plan:
        are_trips = _are_trips(self.known(names))
        wanted = {"ip", *self._of_trips} if are_trips else set(fields.FIELDS)
        mapped = {field: name for field, name in naming.mapped.items() if field in (IGNORED, *wanted)}
        rest = [name if parsed(name).field in {None, *wanted} else "" for name in names]
        plan = super().choose(rest, naming._replace(mapped=mapped))
        if not are_trips:
            return plan
        event = {key: at for key, at in plan.chosen.items() if fields.field_of(key) in self._of_trips}
        if "ip" in plan.chosen and not has_device(event):  # The paper's query logs know a user by address.
            event["device_id"] = plan.chosen["ip"]
        return Plan(_choose(_TRIP, names, self.mapped) | event, {}, plan.unread)

    def time_columns(self, sample: Sample, found: Plan, naming: Naming) -> list[str]:
        return super().time_columns(sample, found, naming) if "ts" in self._of_trips else []

    def lack(self, chosen: Collection[str]) -> str | None:
        if _are_trips(chosen) or (has_device(chosen) and ("city" in chosen or {"lat", "lon"} <= set(chosen))):
            return None
        return (
            "needs columns for user, lat and lon, or user and city, or origin and destination; "
            "name them with --column FIELD=NAME"
        )


class OwnPlaces(Layout):
    EXAMPLE = "code,lat,lon"

    def field_named(self, name: str) -> str | None:
        return _field(_OWN, name)

    def is_header(self, known: Collection[str]) -> bool:
        return not self.lack(known)

    def is_json_table(self, head: bytes) -> bool:
        return True

    def plan(self, file: str, sample: Sample, by_position: bool) -> tuple[Plan, Naming, list[str]]:
        # Lists of airports often have a row number called id as well.
        iata = [name for name in sample.names if fields.plain(name).startswith("iata")]
        return Plan(_choose(_OWN, sample.names, {"code": iata[0]} if iata else {}), {}, {}), Naming(), []

    def lack(self, chosen: Collection[str]) -> str | None:
        whole = {"lat", "lon"} <= set(chosen) and not {"code", "name", "city"}.isdisjoint(chosen)
        return None if whole else "needs columns for code or name, lat and lon"


def _are_trips(known: Collection[str]) -> bool:
    return "origin" in known and "destination" in known


def _field(usual: Mapping[str, str], name: str) -> str | None:
    plain = fields.plain(name)
    return next(
        (field for field, others in usual.items() if plain in map(fields.plain, (field, *others.split()))), None
    )


def _choose(usual: Mapping[str, str], names: Sequence[str], mapped: Mapping[str, str]) -> dict[str, int]:
    """A field's own name beats its usual ones."""
    chosen = {}
    for field in usual:
        found = fields.positions(names, mapped.get(field, field))
        if not found and field not in mapped:
            found = [at for at, name in enumerate(names) if _field(usual, name) == field]
        if found:
            chosen[field] = fields.only(field, found, names)
    return chosen
