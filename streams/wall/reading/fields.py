"""The fields of a flat event, and the names that people give them."""

import re
from collections.abc import Mapping, Sequence

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules import privacy

_USUAL = {
    "device_id": "device ifa idfa gaid aaid adid maid advertising_id advertiser_id mobile_ad_id device_ifa "
    "user user_id uid",
    "ip": "ip_address ip_addr device_ip client_ip user_ip remote_addr ipv4",
    "ipv6": "device_ipv6",
    "place": "place_id venue venue_id location_id location poi poi_id",
    "lat": "latitude geo_lat device_geo_lat",
    "lon": "lng long longitude geo_lon device_geo_lon",
    "geo_type": "device_geo_type location_source",
    "ipservice": "ipserv geo_ipservice geo_ipserv device_geo_ipservice device_geo_ipserv",
    "accuracy": "accur horizontal_accuracy geo_accuracy geo_accur device_geo_accuracy device_geo_accur",
    "lastfix": "geo_lastfix device_geo_lastfix",
    "ts": "timestamp time datetime date event_time event_timestamp utc_timestamp timestamp_utc utc_time "
    "checkin_time epoch unix_time timestamp_ms ts_ms created_at",
    "count": "visits",
    "publisher": "publisher_id publisher_name",
    "exchange": "ad_exchange ssp",
    "city": "city_name town geo_city device_geo_city",
    "state": "state_code region geo_region device_geo_region",
    "devicetype": "device_devicetype device_kind device_category",
    "connectiontype": "device_connectiontype",
    "country": "country_code geo_country device_geo_country",
    "lmt": "limit_ad_tracking device_lmt",
    "dnt": "do_not_track device_dnt",
    "coppa": "regs_coppa",
    "atts": "att_status device_ext_atts",
    "gdpr": "gdpr_applies regs_gdpr regs_ext_gdpr",
    "consent": "gdpr_consent consent_string tc_string user_consent user_ext_consent",
    "us_privacy": "usp regs_us_privacy regs_ext_us_privacy",
    "gpp": "gpp_string regs_gpp",
    "gpp_sid": "regs_gpp_sid",
    "gpc": "regs_ext_gpc",
    "allow_user_data_collection": "ext_privacy_treatments_allow_user_data_collection",
    "non_personalized_ads_reason": "ext_privacy_treatments_non_personalized_ads_reason",
    "device_storage_restriction_reason": "ext_privacy_treatments_device_storage_restriction_reason",
}
FIELDS = tuple(_USUAL)
PRIVACY = (*(name for name in privacy.SIGNALS if name != "country"), "consent", "gpp")
LOCATIONS = ("ip", "ipv6", "place", "lat", "lon")
POSITION = ("lat", "lon", "geo_type", "ipservice", "accuracy", "lastfix")
INCIDENTAL = ("publisher", "city", "state", "devicetype")
"""No verdict depends on these, so nothing about them can spoil an event or a file."""


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


_FIELD_OF = {plain(name): field for field, usual in _USUAL.items() for name in (field, *usual.split())}


def field_named(name: str) -> str | None:
    return _FIELD_OF.get(plain(name))


def choose(names: Sequence[str], mapped: Mapping[str, str]) -> dict[str, int]:
    """The position among `names` of each field that is there. `mapped` is the user's own choice.

    A field's own name beats its usual ones, except for privacy signals, where none may be passed over.
    """
    chosen = {}
    for field, wanted in mapped.items():
        if found := positions(names, wanted):
            chosen[field] = only(field, found, names)
    candidates: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if (usual := field_named(name)) and usual not in mapped and position not in chosen.values():
            candidates.setdefault(usual, []).append(position)
    if "place" in mapped:  # asking for places must not be outranked by an address column
        candidates.pop("ip", None)
        candidates.pop("ipv6", None)
    if sum(field in candidates or field in chosen for field in LOCATIONS) > 1 or len(candidates.get("place", ())) > 1:
        # Beside another location, a bare "location" is more often a town's name than an id.
        candidates["place"] = [at for at in candidates.get("place", ()) if plain(names[at]) != "location"]
    halves = {plain(names[at]): at for at in candidates.get("ts", ())}
    if halves.keys() == {"date", "time"}:
        chosen["date"] = halves["date"]
        candidates["ts"].remove(halves["date"])
    for field, found in candidates.items():
        if found:
            exact = [at for at in found if plain(names[at]) == plain(field) and field not in PRIVACY]
            chosen[field] = (exact or found)[0] if field in INCIDENTAL else only(field, exact or found, names)
    return chosen


def positions(names: Sequence[str], wanted: str) -> list[int]:
    exact = [at for at, name in enumerate(names) if name == wanted]
    return exact or [at for at, name in enumerate(names) if plain(name) == plain(wanted) != ""]


def only(field: str, found: list[int], names: Sequence[str]) -> int:
    if len(found) > 1:
        listed = " and ".join(repr(names[at].strip()) for at in found)
        same = len({names[at] for at in found}) == 1
        fix = "rename all but one" if same else f"choose one with --column {field}=NAME"
        raise GeosimError(f"The columns {listed} could each be {field}; {fix}.")
    return found[0]
