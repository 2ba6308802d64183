"""Ids as people type and paste them, and the texts that they mistake for ids.

An event's id may be any text, so nothing here is certain: a store that holds a text as an id overrules it.
"""

import re
from enum import Enum

from geosim.streams.wall.rules.ids import NAMESPACES

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_WHOLE_UUID = re.compile(_UUID, re.IGNORECASE)
_UUID_OR_HEX = re.compile(rf"{_UUID}|[0-9a-f]{{32}}", re.IGNORECASE)
_LABELLED_UUID = re.compile(rf"(?:urn:uuid|ifa|idfa|gaid|aaid|adid|maid|device_?id)\s*[:=]\s*({_UUID})", re.IGNORECASE)
_WRAPPING = " \t\r\n\xa0\"'`\u2018\u2019\u201c\u201d\u00ab\u00bb\u200b\u200e\u200f\u2060\ufeff,;"
_SEPARATORS = re.compile(r"[\s,;|]+")
_MOST_IN_ONE_TEXT = 10_000
_VERSION_4 = re.compile(r"[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}", re.IGNORECASE)


class Mistake(Enum):
    """What a text looks like: one of them, several of them, and why it will not do."""

    DIGEST = (
        "a hashed id (an MD5, SHA-1 or SHA-256 digest)",
        "hashed ids (MD5, SHA-1 or SHA-256 digests)",
        "a digest cannot match the id that it was made from, so give the id itself, or write dpidmd5:DIGEST or "
        "dpidsha1:DIGEST for requests that carried only that",
    )
    KEY = "a key that geosim made", "keys that geosim made", "a key does not lead back to its id, so give the raw id"
    SEVERAL = (
        "several ids",
        "phrases or several ids each",
        "give each id separately, one a line, with no comma or space",
    )
    BROKEN_UUID = "a cut off or mistyped UUID", "cut off or mistyped UUIDs", "give each UUID whole and alone"
    CONTACT = "an email address or a phone number", "email addresses or phone numbers", "only device ids can match"
    ADDRESS = "an IP address", "IP addresses", "only device ids can match"

    def __init__(self, one: str, several: str, advice: str) -> None:
        self.singular, self.plural = f"{one}: {advice}", f"{several}: {advice}"


_SHAPES = {
    Mistake.CONTACT: r"[^@]+@[^@]+\.[^@]+|\+\d[\d ().-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}",
    Mistake.ADDRESS: r"\d{1,3}(\.\d{1,3}){3}|([0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}",
    Mistake.DIGEST: (
        r"(md5|sha-?\d+)[:=_-].{20,}|(0x|\\x)?([0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{56}|[0-9a-f]{64}|[0-9a-f]{96,})"
        r"|[\w+/-]{20,}(=|%3d)+"  # Base64 or base32 with its padding, and then without.
        r"|(?=.{22}$|.{27}$|.{38}$|.{43}$|.{64}$|.{86}$)(?-i:(?=.*[a-z])(?=.*[A-Z].*[A-Z].*[A-Z]))[\w+/-]+"
        r"|[a-z2-7]{32}|[a-z2-7]{52}"
    ),
    Mistake.SEVERAL: r".*[\s,;].*",
    Mistake.BROKEN_UUID: r".*[0-9a-f]{8}\W[0-9a-f]{4}\W.*|.*-[0-9a-f]{4}-[0-9a-f]{12}.*|[0-9a-f]{8}-[0-9a-f]{0,4}",
}
_SHAPE = re.compile(
    "|".join(f"(?P<{mistake.name}>{shape})" for mistake, shape in _SHAPES.items()), re.IGNORECASE | re.DOTALL
)


def is_uuid(text: str) -> bool:
    """In any case, and with its hyphens."""
    return len(text) == 36 and _WHOLE_UUID.fullmatch(text) is not None


def unwrapped(text: str) -> str:
    """Less the quotes, commas and invisible signs that come along when an id is copied."""
    if is_uuid(text):
        return text
    text = text.strip(_WRAPPING)
    if _UUID_OR_HEX.fullmatch(inner := text.strip(_WRAPPING + "[]()<>\\.")):
        return inner
    return labelled[1] if (labelled := _LABELLED_UUID.fullmatch(text)) else text


def separated(text: str) -> list[str]:
    """The ids in a text. Only UUIDs are taken apart, as any other id may have a comma or a space of its own."""
    if is_uuid(text):
        return [text]
    parts = list(filter(None, map(unwrapped, _SEPARATORS.split(text, _MOST_IN_ONE_TEXT))))
    return parts if len(parts) > 1 and all(map(_UUID_OR_HEX.fullmatch, parts)) else [text]


def likely_mistake(text: str) -> Mistake | None:
    """An MD5 is as long as a UUID without hyphens, but only one in 64 has the bits of a random UUID."""
    if is_uuid(text) or _VERSION_4.fullmatch(text):
        return None
    if text.lower().startswith(NAMESPACES):
        return Mistake.SEVERAL if re.search(r"[,;]\s|\s\w+:", text) else None
    shape = _SHAPE.fullmatch(text)
    return Mistake[shape.lastgroup] if shape and shape.lastgroup else None


def looks_personal(name: str) -> bool:
    """Whether a name, such as a campaign's, has the shape of a device id, a digest or a person's address."""
    if _UUID_OR_HEX.search(name) or name.strip().lower().startswith(NAMESPACES):
        return True
    text = unwrapped(name)
    mistake = likely_mistake(text)
    if mistake is Mistake.DIGEST:  # Unpadded base64 is too much like Spring_Sale_US_2027_Q1.
        return bool(re.search(r"=$|[^\W_]{20}", text) and re.search(r"\d\D+\d|=$", text))
    if mistake is Mistake.ADDRESS:
        return "." in text or "::" in text or text.count(":") >= 5
    return mistake is Mistake.CONTACT or bool(
        re.search(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){2}|(?=\d*[a-f])[0-9a-f]{16}", text)
    )


def without_ids(message: str) -> str:
    """A library's message, less any word that it quotes and that has the shape of an id."""
    return re.sub(r"[^\s'\"`()]{7,512}", lambda word: "[id]" if looks_personal(word[0]) else word[0], message)
