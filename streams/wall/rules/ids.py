"""One canonical text for each device id."""

import hashlib
import re

from geosim.streams.wall.columns.values import NULLS
from geosim.streams.wall.rules import limits

ZERO_UUID = "00000000-0000-0000-0000-000000000000"

_WORDS = NULLS | {"undefined", "unknown", "true", "false", "-1", "?", "--", "empty", "optout"}
_WORDS |= {"(not set)", "(unknown)", "(blank)", "(empty)", "not set", "not available", "missing", "redacted"}
_WORDS |= {"ifa", "idfa", "gaid", "aaid", "adid", "maid", "device_id", "advertising_id", "total"}
_JUNK = re.compile(
    r"[$#]?\{.*\}|\[.*\]|<.*>|%.*%|__.*__|##.*##|@.*@|\$[A-Z_]+\$?|(%24)?%[57][Bb].*"  # unfilled macros
    r"|[-`*=_.?]+"  # rules and blanks
    r"|\d[.,]\d+[Ee]\+\d+|#[A-Z/0]+[!?]"  # what a spreadsheet leaves of a long number or a formula
)
_UNPRINTABLE = re.compile("[\x00-\x08\ud800-\udfff\ufffd]")
_UUID = re.compile(r"\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?")
_USUAL_UUID = re.compile(r"(?!0{8})[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")
NAMESPACES = ("dpidsha1:", "dpidmd5:", "buyeruid:", "userid:")
_HASHES = {"dpidsha1": (hashlib.sha1, re.compile("[0-9a-f]{40}")), "dpidmd5": (hashlib.md5, re.compile("[0-9a-f]{32}"))}


def canonical_device(text: str) -> str | None:
    """The form that is hashed, or None for no usable id. Namespaced ids (`buyeruid:…`) may be given too."""
    text = text.strip()
    lower = text.lower()
    if len(text) >= 32 and (uuid := _UUID.fullmatch(lower)):
        canonical = "-".join(uuid.groups())
        return None if canonical == ZERO_UUID or lower in _PLACEHOLDERS else canonical
    if ":" in text:
        kind, _, value = text.partition(":")
        if kind.lower() in _HASHES:
            return hashed_id(kind.lower(), value)
        if kind.lower() == "buyeruid":
            return cookie_id("buyeruid", value)
        if kind.lower() == "userid" and ":" in value:
            exchange, _, value = value.partition(":")
            return None if _UNPRINTABLE.search(exchange) else cookie_id(f"userid:{exchange.lower()}", value)
    return None if _is_blanked(text) else opaque(text)


def device_forms(canonical: str) -> list[str]:
    """The id, then each hashed form under which the same IFA may arrive."""
    if canonical.startswith(NAMESPACES):
        return [canonical]
    return [canonical, *_hashed_forms(canonical)]


def form_and_value(canonical: str) -> tuple[str, str]:
    """What kind of id it is, and the id as its sender wrote it: `userid:alpha` and `7` for `userid:alpha:7`."""
    if not canonical.startswith(NAMESPACES):
        return "ifa" if _UUID.fullmatch(canonical) else "other", canonical
    *form, value = canonical.split(":", 2 if canonical.startswith("userid:") else 1)
    return ":".join(form), value


def opaque(text: str) -> str | None:
    """An id that means nothing to us, less its padding; None for a macro or a word such as `null`."""
    text = text.strip()
    if len(text) > limits.ID_CHARS or text.lower() in _WORDS:
        return None
    return text if text.isalnum() or not (_JUNK.fullmatch(text) or _UNPRINTABLE.search(text)) else None


def ifa_id(text: str) -> str | None:
    """An IFA is spelled as a flat id is, but zeros of any length are none, nor can it claim a namespace."""
    if _USUAL_UUID.fullmatch(lower := text.lower()):
        return lower
    device = None if is_zeroed(text) else canonical_device(text)
    return None if device is None or device.startswith(NAMESPACES) else device


def uuid_id(text: str) -> str | None:
    return canonical_device(text) if _UUID.fullmatch(text.strip().lower()) else None


def place_id(text: str) -> str | None:
    return None if _is_blanked(text.strip()) else opaque(text)


def hashed_id(kind: str, text: str) -> str | None:
    digest = text.strip().lower()
    return f"{kind}:{digest}" if _HASHES[kind][1].fullmatch(digest) and digest not in _PLACEHOLDERS else None


def cookie_id(namespace: str, text: str) -> str | None:
    value = opaque(text)
    if value is None or is_zeroed(value) or value.lower() in _PLACEHOLDERS:
        return None
    return f"{namespace}:{value}"


def is_zeroed(text: str) -> bool:
    return not text.strip("0-{} \t\r\n") and "0" in text


def _is_blanked(text: str) -> bool:
    """A short run of zeros is somebody's row number, not a blanked id."""
    return text.lower() in _PLACEHOLDERS or (is_zeroed(text) and (len(text) >= 16 or "-" in text))


def _hashed_forms(ifa: str) -> list[str]:
    texts = [ifa, ifa.replace("-", "")] if _UUID.fullmatch(ifa) else [ifa]
    spellings = {form.encode(): None for text in texts for form in (text, text.lower(), text.upper())}
    return [
        f"{kind}:{hashed(spelling, usedforsecurity=False).hexdigest()}"
        for kind, (hashed, _) in _HASHES.items()
        for spelling in spellings
    ]


_PLACEHOLDERS = {"0" * 32, "0" * 40} | {
    form.partition(":")[2] for blank in (ZERO_UUID, "", "0", "null") for form in _hashed_forms(blank)
}
"""Hex that looks like an id and is shared by everyone without one."""
NO_IDS = _WORDS | _PLACEHOLDERS
