"""A run of generated requests: as JSON, and as columns that say what the JSON holds."""

from functools import cached_property

import numpy as np

from geosim.streams.analysis.traffic import names, openrtb
from geosim.streams.analysis.traffic.chance import Ints
from geosim.streams.analysis.traffic.consent import US_SIGNALS, tcf_strings
from geosim.streams.analysis.traffic.flaws import FLAWS
from geosim.streams.analysis.traffic.names import Texts, texts
from geosim.streams.analysis.traffic.openrtb import GRID, MODELS
from geosim.streams.analysis.traffic.population import CITIES, Population, owner

TCF_SHARE = 0.7  # Of the requests with a privacy string.


class Batch:
    """Parallel columns, each made when it is first read."""

    def __init__(self, rows: Ints, population: Population, devices: int, consent: float, start_ms: int):
        self._ts, self._device, self._place, self._session = rows
        self._population, self._chance = population, population.chance
        self._consent, self._start_ms = consent, start_ms
        self._dirty = np.flatnonzero(self._device >= devices)
        self._flaw = np.zeros(len(self), np.int64)
        shares = [flaw.share for flaw in FLAWS]
        self._flaw[self._dirty] = self._chance.choice("flaw", self._device[self._dirty], shares)

    def __len__(self) -> int:
        return len(self._ts)

    @property
    def numbers(self) -> tuple[Ints, Ints]:
        """Each request's device and address as numbers, for checks too large to hold them as text."""
        return self._device, self._place

    @cached_property
    def ts(self) -> list[int]:
        return list(self._ts.tolist())

    @cached_property
    def device(self) -> list[str]:
        ids = names.uuids(self._chance, "device", self._device)
        for row, flaw in zip(self._dirty.tolist(), self._flaw[self._dirty].tolist(), strict=True):
            ids[row] = FLAWS[flaw].device.format(ids[row])
        return ids

    @cached_property
    def ip(self) -> list[str]:
        ips = names.addresses(self._chance, self._place)
        for row, flaw in zip(self._dirty.tolist(), self._flaw[self._dirty].tolist(), strict=True):
            ips[row] = FLAWS[flaw].ip.format(*ips[row].split("."))
        return ips

    @cached_property
    def clean(self) -> list[bool]:
        """False where the wall must drop the request."""
        return list((self._flaw == 0).tolist())

    @cached_property
    def verdict(self) -> list[str]:
        """What the wall must say: "accept", or its reason."""
        return _pick([flaw.verdict for flaw in FLAWS], self._flaw)

    @cached_property
    def owner(self) -> list[int]:
        """A number for the person whose device it is. No request reveals it."""
        return list(owner(self._device).tolist())

    @cached_property
    def exchange(self) -> list[str]:
        return _pick(openrtb.EXCHANGES, self._population.exchange(self._device))

    @cached_property
    def publisher(self) -> list[str]:
        return _pick(openrtb.PUBLISHER_IDS, self._population.publisher(self._device, self._session))

    @cached_property
    def city(self) -> list[str]:
        return _pick([city.name for city in CITIES], self._population.city(self._place))

    def requests(self) -> list[bytes]:
        """OpenRTB 2.6 JSON, with `ts` and `exchange` beside the request's own fields."""
        chance, pieces = self._chance, openrtb.pieces()
        model = chance.choice("model", self._device, [model.share for model in MODELS])
        cell = self._population.city(self._place) * GRID
        columns = zip(
            names.uuids(chance, "request", self._session * 2**24 + self._ts % 2**24),
            self.ts,
            self.exchange,
            _pick(pieces.impressions, chance.below("slot", self._session, len(pieces.impressions))),
            _pick(pieces.apps, self._population.publisher(self._device, self._session)),
            _pick(pieces.hardware, model),
            np.take([model.os == "iOS" for model in MODELS], model).tolist(),
            self.device,
            self.ip,
            _pick([flaw.signals for flaw in FLAWS], self._flaw),
            _pick(pieces.latitudes, cell + chance.below("latitude", self._place, GRID)),
            _pick(pieces.longitudes, cell + chance.below("longitude", self._place, GRID)),
            names.uuids(chance, "user", self._device),
            *self._privacy(),
            strict=True,
        )
        return [
            f'{{"id":"{uid}","ts":{ts},"exchange":"{exchange}",{imp},{app},"device":{{{hardware},'
            f'"ifa":"{ifa.upper() if ios else ifa}","ip":"{ip}",{signals},"geo":{{{lat},{lon}}}}},'
            f'"user":{{"id":"{user}"{consent}}},"regs":{regs}}}'.encode()
            for (
                uid, ts, exchange, imp, app, hardware, ios, ifa, ip, signals, lat, lon, user, consent, regs
            ) in columns
        ]  # fmt: skip

    def _privacy(self) -> tuple[list[str], list[str]]:
        """What `user` holds beyond its id, and `regs`."""
        consent, regs = np.full(len(self), "", object), texts([flaw.regs for flaw in FLAWS])[self._flaw]
        draw = np.where(self._flaw == 0, self._chance.uniform("consent", self._device), 1)
        tcf = draw < self._consent * TCF_SHARE
        us = (draw < self._consent) & ~tcf
        if tcf.any():
            consent[tcf] = ',"consent":"' + tcf_strings(self._chance, self._device[tcf], self._start_ms) + '"'
            regs[tcf] = '{"coppa":0,"gdpr":1}'
        regs[us] = texts(US_SIGNALS)[self._chance.below("signal", self._device[us], len(US_SIGNALS))]
        return consent.tolist(), regs.tolist()


def _pick(values: Texts | list[str], indexes: Ints) -> list[str]:
    picked: list[str] = np.asarray(values, dtype=object)[indexes].tolist()
    return picked
