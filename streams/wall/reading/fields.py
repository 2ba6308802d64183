"""The fields of a flat event, and the names that people give them."""

import re
from collections.abc import Iterable, Sequence

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules import privacy

_PLATFORM_IDS = (
    "ifa idfa gaid aaid maid oaid rida advertising_id mobile_ad_id mobile_advertising_id mobile_device_id device_ifa "
    "device_advertising_id google_advertising_id android_advertising_id gps_adid fire_adid ios_ifa apple_ifa ios_idfa "
    "google_aid android_gaid platform_device_ifa"
)
_USUAL = {
    "device_id": f"{_PLATFORM_IDS} device user user_id uid",
    "adid": "advertiser_id",
    "dpidsha1": "device_dpidsha1",
    "dpidmd5": "device_dpidmd5",
    "buyeruid": "user_buyeruid",
    "ip": "ip_address ip_addr device_ip client_ip user_ip remote_addr remote_ip ipv4 ipv4_address "
    "user_ip_address client_ip_address",
    "ipv6": "device_ipv6 ipv6_address",
    "place": "place_id venue venue_id location_id location poi poi_id",
    "lat": "latitude geo_lat device_geo_lat",
    "lon": "lng long longitude geo_lon geo_long geo_lng device_geo_lon",
    "geo_type": "device_geo_type location_source",
    "ipservice": "ipserv geo_ipservice geo_ipserv device_geo_ipservice device_geo_ipserv",
    "accuracy": "accur horizontal_accuracy geo_accuracy geo_accur device_geo_accuracy device_geo_accur",
    "lastfix": "geo_lastfix device_geo_lastfix",
    "ts": "timestamp time datetime date event_time event_timestamp utc_timestamp timestamp_utc utc_time "
    "checkin_time epoch unix_time timestamp_ms ts_ms created_at",
    "count": "visits",
    "test": "is_test",
    "publisher": "publisher_id publisher_name",
    "exchange": "ad_exchange ssp",
    "city": "city_name town geo_city device_geo_city",
    "state": "state_code region geo_region device_geo_region",
    "devicetype": "device_devicetype device_kind device_category",
    "connectiontype": "device_connectiontype device_contype",
    "country": "country_code iso_country_code country_iso country_name geo_country device_geo_country",
    "lmt": "limit_ad_tracking limit_ad_tracking_enabled device_lmt",
    "dnt": "do_not_track device_dnt",
    "coppa": "regs_coppa",
    "atts": "att_status device_ext_atts",
    "gdpr": "gdpr_applies regs_gdpr regs_ext_gdpr",
    "consent": "gdpr_consent consent_string gdpr_consent_string tc_string tcf_string user_consent user_ext_consent",
    "us_privacy": "usp usp_string us_privacy_string ccpa_string regs_us_privacy regs_ext_us_privacy",
    "gpp": "gpp_string regs_gpp",
    "gpp_sid": "regs_gpp_sid",
    "gpc": "sec_gpc regs_ext_gpc",
    "allow_user_data_collection": "tracking_allowed tracking_enabled ad_tracking_enabled "
    "ext_privacy_treatments_allow_user_data_collection",
    "non_personalized_ads_reason": "ext_privacy_treatments_non_personalized_ads_reason",
    "device_storage_restriction_reason": "ext_privacy_treatments_device_storage_restriction_reason",
}
FIELDS = tuple(dict.fromkeys([*_USUAL, *privacy.SIGNALS]))
HASHED_AND_COOKIE_IDS = ("dpidsha1", "dpidmd5", "buyeruid")
IDS = ("device_id", "adid", *HASHED_AND_COOKIE_IDS)
"""An event's device is the first usable one of these. `adid` may be an ad's or a buyer's, so only a UUID counts."""
PRIVACY = (*(name for name in privacy.SIGNALS if name != "country"), "consent", "gpp")
LOCATIONS = ("ip", "ipv6", "place", "lat", "lon")
POSITION = ("lat", "lon", "geo_type", "ipservice", "accuracy", "lastfix")
INCIDENTAL = ("publisher", "city", "state", "devicetype")
"""No verdict depends on these, so nothing about them can spoil an event or a file."""


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


_FIELD_OF = {plain(name): field for field in FIELDS for name in (field, *_USUAL.get(field, "").split())}
PLATFORM_IDS = frozenset(map(plain, _PLATFORM_IDS.split()))
"""The plain names that can only mean an advertising id."""
VAGUE_IDS = frozenset(("device", "user", "userid", "uid", "adid", "advertiserid"))
"""The plain names that may mean something else than the device."""


def field_named(name: str) -> str | None:
    return _FIELD_OF.get(plain(name))


def key(field: str, number: int) -> str:
    """What a field's columns go by, where it has several: `lmt`, `lmt#1` and so on."""
    return f"{field}#{number}" if number else field


def field_of(key: str) -> str:
    return key.partition("#")[0]


def keys_of(field: str, keys: Iterable[str]) -> list[str]:
    """In the order of their columns."""
    return sorted((key for key in keys if field_of(key) == field), key=lambda key: (len(key), key))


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
