"""A run of generated requests: as JSON, and as columns that say what the JSON holds and what is true."""

from functools import cached_property

import numpy as np

from geosim.streams.analysis.traffic import names, openrtb
from geosim.streams.analysis.traffic.chance import Flags, Ints
from geosim.streams.analysis.traffic.consent import tcf_strings, us_signals
from geosim.streams.analysis.traffic.flaws import FLAWS
from geosim.streams.analysis.traffic.hardware import DEVICETYPES, MODELS
from geosim.streams.analysis.traffic.identities import NO_ADDRESS, Identities
from geosim.streams.analysis.traffic.names import Texts, texts
from geosim.streams.analysis.traffic.openrtb import GRID
from geosim.streams.analysis.traffic.population import CITIES
from geosim.streams.analysis.traffic.truth import Truth


class Batch:
    """Parallel columns, each made when it is first read."""

    def __init__(self, rows: Ints, identities: Identities, consent: float, start_ms: int):
        self._ts, self._device, self._place, self._session, self._exchange = rows
        self._identities, self._mix = identities, identities.mix
        self._population, self._chance = identities.population, identities.population.chance
        self._consent, self._start_ms = consent, start_ms
        self._dirty = np.flatnonzero(self._device >= self._population.devices)
        self._flaw = np.zeros(len(self), np.int64)
        shares = [flaw.share for flaw in FLAWS]
        self._flaw[self._dirty] = self._chance.choice("flaw", self._device[self._dirty], shares)

    def __len__(self) -> int:
        return len(self._ts)

    @cached_property
    def numbers(self) -> tuple[Ints, Ints]:
        """Each request's id and location as numbers, for checks too large to hold them as text."""
        ipv4, ipv6 = self._addresses
        return self._identities.id_numbers(self._device, self._ts), np.where(ipv4 == NO_ADDRESS, ~ipv6, ipv4)

    @cached_property
    def truth(self) -> Truth:
        population, device = self._population, self._device
        publisher = self._publisher * 2 + self._is_browser
        labels = population.owner(device), population.home(device), DEVICETYPES[self._model]
        return Truth(self._ts, *self.numbers, publisher, *labels, self._flaw == 0)

    @cached_property
    def ts(self) -> list[int]:
        return list(self._ts.tolist())

    @cached_property
    def device(self) -> list[str]:
        ids = self._identities.ids(self.numbers[0])
        for row, flaw in zip(self._dirty.tolist(), self._flaw[self._dirty].tolist(), strict=True):
            ids[row] = FLAWS[flaw].device.format(ids[row])
        return ids

    @cached_property
    def ip(self) -> list[str]:
        """The IPv4 address, or else the IPv6 one."""
        ipv4 = self._addresses[0]
        ips = np.where(ipv4 == NO_ADDRESS, self._ipv6, texts(names.addresses(self._chance, ipv4)))
        for row, flaw in zip(self._dirty.tolist(), self._flaw[self._dirty].tolist(), strict=True):
            ips[row] = FLAWS[flaw].ip.format(*ips[row].split("."))
        return list(ips.tolist())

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
        return list(self._population.owner(self._device).tolist())

    @cached_property
    def exchange(self) -> list[str]:
        return _pick(openrtb.EXCHANGES, self._exchange)

    @cached_property
    def publisher(self) -> list[str]:
        distinct, which = np.unique(self._publisher, return_inverse=True)
        return _pick([openrtb.publisher_id(number) for number in distinct.tolist()], which)

    @cached_property
    def city(self) -> list[str]:
        return _pick([city.name for city in CITIES], self._population.city(self._place))

    def requests(self) -> list[bytes]:
        """OpenRTB 2.6 JSON, with `ts` and `exchange` beside the request's own fields."""
        chance, pieces = self._chance, openrtb.pieces()
        cell = self._population.city(self._place) * GRID
        columns = zip(
            names.uuids(chance, "request", self._session * 2**24 + self._ts % 2**24),
            self._times(),
            self.exchange,
            _pick(pieces.impressions, chance.below("slot", self._session, len(pieces.impressions))),
            self._channels(),
            _pick(pieces.hardware, self._model),
            *self._ids(),
            self._address_members(),
            _pick([flaw.signals for flaw in FLAWS], self._flaw),
            _pick(pieces.latitudes, cell + chance.below("latitude", self._place, GRID)),
            _pick(pieces.longitudes, cell + chance.below("longitude", self._place, GRID)),
            names.uuids(chance, "user", self.numbers[0]),
            *self._privacy(),
            self._sources(),
            strict=True,
        )
        return [
            f'{{"id":"{uid}","ts":{ts},"exchange":"{exchange}",{imp},{channel},"device":{{{hardware},'
            f'{ifa}{ip},{signals},"geo":{{{lat},{lon}}}}},'
            f'"user":{{"id":"{user}"{cookie}{consent}}},"regs":{regs}{source}}}'.encode()
            for (
                uid, ts, exchange, imp, channel, hardware, ifa, cookie, ip, signals, lat, lon, user, consent, regs,
                source,
            ) in columns
        ]  # fmt: skip

    @cached_property
    def _model(self) -> Ints:
        return self._population.model(self._device)

    @cached_property
    def _is_browser(self) -> Flags:
        return self._identities.is_browser(self._device)

    @cached_property
    def _publisher(self) -> Ints:
        return self._population.publisher(self._device, self._session, self._mix.publishers)

    @cached_property
    def _addresses(self) -> tuple[Ints, Ints]:
        return self._identities.addresses(self._device, self._place, self._session, self._ts)

    @cached_property
    def _ipv6(self) -> Texts:
        prefix, addresses = self._addresses[1], np.full(len(self), "", object)
        given = prefix != NO_ADDRESS
        addresses[given] = names.ipv6_addresses(self._chance, prefix[given], self._device[given])
        return addresses

    def _times(self) -> list[int | str]:
        times = self._ts.astype(object)
        iso = self._chance.uniform("iso time", self._session) < self._mix.iso_times
        times[iso] = '"' + np.datetime_as_string(self._ts[iso].astype("datetime64[ms]")).astype(object) + 'Z"'
        return list(times.tolist())

    def _channels(self) -> list[str]:
        """The member `app` or `site`."""
        distinct, which = np.unique(self._publisher * 2 + self._is_browser, return_inverse=True)
        return _pick([(openrtb.site if code % 2 else openrtb.app)(code // 2) for code in distinct.tolist()], which)

    def _ids(self) -> tuple[list[str], list[str]]:
        """What `device` holds of an app's id, and what `user` holds of a browser's."""
        upper = np.take([model.os == "iOS" for model in MODELS], self._model).tolist()
        ifas = texts([f'"ifa":"{ifa.upper() if ios else ifa}",' for ifa, ios in zip(self.device, upper, strict=True)])
        cookies, browsers = np.full(len(self), "", object), self._is_browser
        shared_ids = names.uuids(self._chance, "shared id", self.numbers[0][browsers])
        cookies[browsers] = list(map(openrtb.browser_ids, texts(self.device)[browsers], shared_ids))
        ifas[browsers] = ""
        return ifas.tolist(), cookies.tolist()

    def _address_members(self) -> list[str]:
        has_ipv4 = (self._addresses[0] != NO_ADDRESS).tolist()
        return [
            f'"ip":"{ip}"' if not ipv6 else f'"ip":"{ip}","ipv6":"{ipv6}"' if both else f'"ipv6":"{ipv6}"'
            for ip, ipv6, both in zip(self.ip, self._ipv6.tolist(), has_ipv4, strict=True)
        ]

    def _privacy(self) -> tuple[list[str], list[str]]:
        """What `user` holds of consent, and `regs`."""
        consent, regs = np.full(len(self), "", object), texts([flaw.regs for flaw in FLAWS])[self._flaw]
        draw = np.where(self._flaw == 0, self._chance.uniform("consent", self._device), 1)
        tcf = draw < self._consent * self._mix.tcf
        us, signals = (draw < self._consent) & ~tcf, us_signals(self._mix.us_signals)
        if tcf.any():
            consent[tcf] = ',"consent":"' + tcf_strings(self._chance, self._device[tcf], self._start_ms) + '"'
            regs[tcf] = '{"coppa":0,"gdpr":1}'
        regs[us] = signals[self._chance.below("signal", self._device[us], len(signals))]
        return consent.tolist(), regs.tolist()

    def _sources(self) -> list[str]:
        sources = np.full(len(self), "", object)
        given = self._chance.uniform("supply chain", self._session) < self._mix.supply_chains
        auctions = names.hex_ids(self._chance, "auction", self._session[given])
        exchanges, publishers = self._exchange[given].tolist(), self._publisher[given].tolist()
        sources[given] = list(map(openrtb.source, auctions, exchanges, publishers))
        return list(sources.tolist())


def _pick(values: Texts | list[str], indexes: Ints) -> list[str]:
    picked: list[str] = np.asarray(values, dtype=object)[indexes].tolist()
    return picked
