"""The fields of OpenRTB 2.5, 2.6 and 3.0 that the wall reads. All others are skipped unparsed.

A wrong shape in a typed field makes the event malformed. A `Raw` field is read only when needed, so
until then its shape does not matter. A field that has the name of a privacy signal is read as that signal.
"""

from typing import Any

from msgspec import Raw, Struct, field

from geosim.streams.wall.columns.values import Scalar

Id = str | int | None
Scalars = tuple[Scalar, ...] | Scalar
UNSET = Raw()


class Geo(Struct, gc=False):
    country: str | int | None = None


class DeviceExt(Struct, gc=False):
    atts: Scalar = None
    ifa_type: Scalar = None
    ifv: Scalar = None


class Device(Struct, gc=False):
    ifa: str | None = None
    ip: str | None = None
    ipv6: str | None = None
    geo: Geo | None = None
    lmt: Scalar = None
    dnt: Scalar = None
    connectiontype: Scalar = None
    contype: Scalar = None
    iptr: Scalar = None
    devicetype: Any = None
    type: Any = None
    """OpenRTB 3.0's name for `devicetype`. Either may have any shape."""
    dpidsha1: str | None = None
    dpidmd5: str | None = None
    ext: DeviceExt | None = None


class UserExt(Struct, gc=False):
    consent: Scalar = None
    gdpr: Scalar = None
    us_privacy: Scalar = None
    eids: Raw = UNSET


class User(UserExt, gc=False):
    id: Id = None
    buyeruid: Id = None
    ext: UserExt | None = None


class RegsExt(Struct, gc=False):
    coppa: Scalar = None
    gdpr: Scalar = None
    us_privacy: Scalar = None
    gpp: Scalar = None
    gpp_sid: Scalars = None
    gpc: Scalar = None


class Regs(RegsExt, gc=False):
    ext: RegsExt | None = None


class PrivacyTreatments(Struct, gc=False):
    """Google's extension."""

    allow_user_data_collection: Scalar = None
    non_personalized_ads_reason: Scalars = None
    device_storage_restriction_reason: Scalars = None


class RequestExt(PrivacyTreatments, gc=False):
    privacy_treatments: PrivacyTreatments | None = None


class Channel(Struct, gc=False):
    """What apps and sites share. A value of the wrong shape here only means no publisher."""

    id: Raw = UNSET
    publisher: Raw = UNSET
    pub: Raw = UNSET


class App(Channel, gc=False):
    name: Any = field(default=None, name="bundle")


class Site(Channel, gc=False):
    name: Any = field(default=None, name="domain")


class Request(Struct, gc=False):
    """A bid request, or one of the layers around it: `request`, and 3.0's `openrtb` and `context`."""

    device: Device | None = None
    user: User | None = None
    regs: Regs | None = None
    app: App | list[Raw] | Scalar = None
    site: Site | list[Raw] | Scalar = None
    ext: RequestExt | None = None
    test: Scalar = None
    ts: Scalar = None
    exchange: Id = None
    request: "Request | None" = None
    openrtb: "Request | None" = None
    context: "Request | list[Raw] | Scalar" = None
    # A log may put signals beside the request, as a flat event has them.
    lmt: Scalar = None
    dnt: Scalar = None
    atts: Scalar = None
    coppa: Scalar = None
    gdpr: Scalar = None
    consent: Scalar = None
    us_privacy: Scalar = None
    gpp: Scalar = None
    gpp_sid: Scalars = None
    gpc: Scalar = None


class Point(Geo, gc=False):
    """`ipserv` and `accur` are OpenRTB 3.0's names for `ipservice` and `accuracy`."""

    lat: Raw = UNSET
    lon: Raw = UNSET
    type: Raw = UNSET
    ipservice: Raw = UNSET
    ipserv: Raw = UNSET
    accuracy: Raw = UNSET
    accur: Raw = UNSET
    lastfix: Raw = UNSET
    city: Raw = UNSET
    region: Raw = UNSET


class LocatedDevice(Device, gc=False):
    geo: Point | None = None


class LocatedRequest(Request, gc=False):
    """The same with coordinates, which add a sixth to the cost of decoding."""

    device: LocatedDevice | None = None
    request: "LocatedRequest | None" = None
    openrtb: "LocatedRequest | None" = None
    context: "LocatedRequest | list[Raw] | Scalar" = None


class Uid(Struct, gc=False):
    id: Id = None


class Eid(Struct, gc=False):
    mm: Scalar = None
    uids: list[Uid] | None = None
