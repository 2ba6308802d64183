"""Chooses each event's location: its address, its place, or the cell of its coordinates."""

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Mask
from geosim.streams.model.sightings import Verdict
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.wall.columns.events import Events
from geosim.streams.wall.columns.positions import Positions
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import UNREADABLE
from geosim.streams.wall.rules import addresses, places, visits
from geosim.streams.wall.rules.privacy import Permission


class Locations:
    """The best location found so far for each event, and the verdict on that alone."""

    def __init__(self, events: Events, settings: WallSettings, excluded: addresses.Ranges | None) -> None:
        rows, by_cell = len(events.time), settings.location == "cell"
        self.texts = Texts.blank(rows)
        self.verdict: NDArray[np.uint8] = np.full(rows, Verdict.NO_LOCATION, np.uint8)
        if not by_cell:
            self._use_addresses(events, excluded)
        if events.place is not None:
            placed = _is_unusable(self.verdict) & events.place.given
            self._accept(placed, events.place[placed])
        if events.positions is not None and (by_cell or events.flat):
            refused = events.permission == Permission.NO_PRECISE_LOCATION.value
            self._use_cells(events.positions, refused, settings.cell_resolution, before_places=by_cell)

    def _use_addresses(self, events: Events, excluded: addresses.Ranges | None) -> None:
        if events.ip is not None:
            self.texts, self.verdict = addresses.locate(events.ip, excluded)
        if events.ipv6 is not None and len(rows := np.flatnonzero(events.ipv6.given & _is_unusable(self.verdict))):
            texts, verdict = addresses.locate(events.ipv6[rows], excluded)
            is_better = ~_is_unusable(verdict) | (self.verdict[rows] == Verdict.NO_LOCATION.value)
            self.texts = self.texts.replaced(rows[is_better], texts[is_better])
            self.verdict[rows[is_better]] = verdict[is_better]
        if events.truncated is not None:
            self.verdict[events.truncated & ~_is_unusable(self.verdict)] = Verdict.TRUNCATED_IP

    def _use_cells(self, positions: Positions, refused: Mask, resolution: int, *, before_places: bool) -> None:
        lat, lon = positions.lat, positions.lon
        has_none = self.verdict == Verdict.NO_LOCATION.value
        wanted = (has_none | before_places) & visits.tell_the_cell(positions, resolution)
        self.verdict[wanted & ((lat == UNREADABLE) | (lon == UNREADABLE))] = Verdict.MALFORMED
        wanted &= places.on_earth(lat, lon)
        self.verdict[wanted & refused & has_none] = Verdict.OPT_OUT
        if (usable := wanted & ~refused).any():
            self._accept(usable, Texts.of(places.cells(lat[usable], lon[usable], resolution)))

    def _accept(self, rows: Mask, texts: Texts) -> None:
        self.texts = self.texts.replaced(rows, texts)
        self.verdict[rows] = Verdict.ACCEPT


def _is_unusable(verdict: NDArray[np.uint8]) -> Mask:
    """Whether there is no location, or only an unroutable or a truncated address."""
    return (verdict >= Verdict.NO_LOCATION.value) & (verdict <= Verdict.TRUNCATED_IP.value)
