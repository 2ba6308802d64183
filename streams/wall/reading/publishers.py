"""Finds the publisher in a bid request."""

from contextlib import suppress

import msgspec

from geosim.streams.wall.reading.openrtb import App, Channel, Request, Site
from geosim.streams.wall.rules.publishers import canonical_publisher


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
