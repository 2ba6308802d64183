"""Finds the privacy signals in bid requests and in flat events. `rules.privacy` says what each means."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct

from geosim.scoring.arrays import Ints
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import Memo, per_value
from geosim.streams.wall.reading.consent_strings import ConsentStrings
from geosim.streams.wall.reading.fields import field_of
from geosim.streams.wall.reading.layers import layers_of
from geosim.streams.wall.reading.openrtb import Request
from geosim.streams.wall.rules import ids
from geosim.streams.wall.rules.consent import findings
from geosim.streams.wall.rules.privacy import SIGNALS, read_signal

STRINGS = {"consent": False, "gpp": True}
"""The signals that `ConsentStrings` reads, each with whether it is a GPP string."""


def request_findings(request: Request, strings: ConsentStrings) -> int:
    """The findings of every signal in every layer of an unwrapped request."""
    found = 0
    for layer in layers_of(request):
        beside = findings_without_strings(layer)
        found |= beside
        user, regs = layer.user, layer.regs
        for text in layer.consent, user and user.consent, user and user.ext and user.ext.consent:
            if text is not None:
                found |= strings.read(text, False)
        for gpp in layer.gpp, regs and regs.gpp, regs and regs.ext and regs.ext.gpp:
            if gpp is not None:
                found |= strings.read(gpp, True, beside)
        if layer is not request and layer.device and ids.is_zeroed(layer.device.ifa or ""):
            found |= findings.BARRED  # Another layer's id must not stand in for one that was withheld.
    return found & findings.ALL


def findings_without_strings(layer: Request) -> int:
    """The findings of one layer's signals, apart from its TCF and GPP strings."""
    device, user, regs, ext = layer.device, layer.user, layer.regs, layer.ext
    found = 0
    for part in (
        layer,
        device,
        device and device.ext,
        device and device.geo,
        user,
        user and user.ext,
        regs,
        regs and regs.ext,
        ext,
        ext and ext.privacy_treatments,
    ):
        if part is not None:
            values_of, findings_of = _READERS[type(part)]
            found |= findings_of[values_of(part)]
    return found


def flat_findings(columns: Mapping[str, Any], rows: int, strings: ConsentStrings) -> Ints:
    beside = np.zeros(rows, np.int64)
    for key, column in columns.items():
        if (name := field_of(key)) in SIGNALS:
            beside |= per_value(partial(read_signal, name), column, np.int64)
    found = beside.copy()
    for key, column in columns.items():
        if (name := field_of(key)) in STRINGS:
            found |= strings.read_column(Texts.of(column), STRINGS[name], beside)
    return found


class _KnownFindings(dict[Any, int]):
    """The findings for each combination of some signals' values. Few combinations occur, and it keeps few."""

    _MOST, _LONGEST = 4096, 256

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def __missing__(self, given: Any) -> int:
        found = 0
        for name, value in zip(self._names, given if len(self._names) > 1 else [given], strict=True):
            found |= read_signal(name, value)
        if len(self) >= self._MOST:
            self.clear()
        if len(repr(given)) <= self._LONGEST:
            self[given] = found
        return found


def _reader(struct: type[Struct]) -> tuple[Callable[[Struct], Any], _KnownFindings]:
    """Any field of an OpenRTB object that has a signal's name is that signal."""
    names = [name for name in struct.__struct_fields__ if name in SIGNALS]
    return attrgetter(*names), _KnownFindings(names)


_READERS = Memo(_reader)
