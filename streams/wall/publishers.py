"""The app or site that an event came from, and its key."""

import re
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from scoring.arrays import Keys
from streams.errors import GeosimError
from streams.wall import ids
from streams.wall.keys import Secret
from streams.wall.openrtb import App, Channel, Request, Site

_AROUND_A_DOMAIN = re.compile(r"^(https?://)?(www\.)?|/+$")
_REMEMBERED = 100_000


def canonical_publisher(given: object) -> str:
    """The form that is hashed, or "" for a value that names no publisher."""
    text = ids.opaque(str(given)) if type(given) in (str, int) else None
    return _AROUND_A_DOMAIN.sub("", text.casefold()) if text else ""


def publisher_keys(secret: Secret, names: Iterable[str]) -> Keys:
    """The keys of publishers as users type them."""
    canonical = list(map(canonical_publisher, names))
    if "" in canonical:
        raise GeosimError(f"Publisher number {canonical.index('') + 1} is empty or a placeholder.")
    return secret.publishers.keys(canonical)


class PublisherKeys(dict[str, int]):
    """Publishers are few and come again and again, so their keys are remembered. No publisher is 0."""

    def __init__(self, secret: Secret) -> None:
        self._hasher = secret.publishers
        self[""] = 0

    def __missing__(self, given: str) -> int:
        if not (name := canonical_publisher(given)):
            return 0
        if len(self) > _REMEMBERED:
            self.clear()
        key = self[given] = int(self._hasher.keys([name])[0])
        return key


def request_publisher(request: Request) -> str:
    """The first usable of the app's bundle, the site's domain, the app's or site's id, and its publisher's."""
    if type(app := request.app) is App and type(bundle := app.name) is str and bundle:
        return bundle
    if type(site := request.site) is Site and type(domain := site.name) is str and domain:
        return domain
    if type(app) is App and type(app.name) is int:  # an App Store id
        return str(app.name)
    for channel in app, site:
        if isinstance(channel, Channel):
            for raw in filter(None, (channel.id, channel.publisher, channel.pub)):
                with suppress(ValueError):
                    given = msgspec.json.decode(raw)
                    owner = raw is not channel.id and isinstance(given, dict)
                    if name := canonical_publisher(given.get("id") if owner else given):
                        return name
    return ""
