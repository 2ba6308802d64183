"""Which id a bid request's device goes by. The wall and the bidder's matcher both ask here."""

from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Mask
from geosim.streams.wall.columns.events import exchange_name
from geosim.streams.wall.columns.texts import Coded, Texts
from geosim.streams.wall.columns.values import number
from geosim.streams.wall.reading.openrtb import Device, Eid, Request, User
from geosim.streams.wall.rules import ids
from geosim.streams.wall.rules.devices import are_usual_ids

NO_DEVICE = Device()
MATCH_METHOD_KEY = b'"mm"'

_FLEETING_TYPES = {"sessionid", "session", "idfv", "ifv", "vendorid", "vendor_id", "appsetid"}
_INFERRED = 5
_eids = msgspec.json.Decoder(list[Eid]).decode


def device_id(request: Request, exchange: object) -> str | None:
    """The first usable id in canonical form: "" if there is none, and None if the IFA was zeroed to refuse one."""
    device, user = request.device or NO_DEVICE, request.user
    is_lasting = device.ext is None or not is_fleeting(device)
    if device.ifa:
        if is_lasting and (found := ids.ifa_id(device.ifa)):
            return found
        if ids.is_zeroed(device.ifa):
            return None
    if is_lasting and (device.dpidsha1 or device.dpidmd5):
        for kind, digest in ("dpidsha1", device.dpidsha1), ("dpidmd5", device.dpidmd5):
            if digest and (found := ids.hashed_id(kind, digest)):
                return found
    if user and user.buyeruid and (found := _cookie("buyeruid", user.buyeruid, user)):
        return found
    if user and user.id and (found := _cookie(_user_namespace(exchange), user.id, user)):
        return found
    return ""


def is_fleeting(device: Device) -> bool:
    """Whether the IFA field holds an id for one session or one vendor."""
    if (ext := device.ext) is None:
        return False
    if ext.ifa_type and str(ext.ifa_type).strip().lower() in _FLEETING_TYPES:
        return True
    return bool(ext.ifv and device.ifa) and str(ext.ifv).lower() == str(device.ifa).lower()


class Cookies(NamedTuple):
    """The cookie ids of many requests, so that most browsers need no call of `device_id`."""

    buyeruid: Texts
    user_id: Texts
    decide_alone: Mask
    """Whether the request has no hashed id, and no `eids` that could mark an id as inferred."""

    def device_ids(self, wanted: Mask, exchange: Coded) -> tuple[Texts, Mask]:
        """What `device_id` gives for the wanted requests, which have no IFA; and for which of them that is known."""
        wanted = wanted & self.decide_alone
        known = wanted & ~self.buyeruid.given & ~self.user_id.given
        found = Texts.blank(len(wanted))
        groups = [("buyeruid", self.buyeruid, wanted & self.buyeruid.given)]
        by_user_id = wanted & ~self.buyeruid.given & self.user_id.given
        if by_user_id.any():
            namespaces = exchange.mapped(_user_namespace)
            used = np.unique(namespaces.codes[by_user_id]).tolist()
            groups += [(namespaces.values[at], self.user_id, by_user_id & (namespaces.codes == at)) for at in used[:64]]
        for namespace, texts, group in groups:
            rows = group.nonzero()[0]
            rows = rows[are_usual_ids(texts[rows])]
            found, known[rows] = found.replaced(rows, texts[rows].prefixed(f"{namespace}:")), True
        return found, known


def _user_namespace(exchange: object) -> str:
    return f"userid:{exchange_name(exchange)}"


def _cookie(namespace: str, value: str | int, user: User) -> str | None:
    """An id that the sender also lists as inferred was guessed from the address, so using it is circular."""
    for raw in user.eids, user.ext and user.ext.eids:
        if raw and MATCH_METHOD_KEY in bytes(raw):
            try:
                inferred = [eid for eid in _eids(raw) if number(eid.mm) == _INFERRED]
            except ValueError:
                continue
            if any(str(uid.id) == str(value) for eid in inferred for uid in eid.uids or ()):
                return None
    return ids.cookie_id(namespace, str(value))
