"""Drives the derived outputs in one process. What a cluster would publish goes to those that follow it."""

from collections.abc import Sequence
from typing import Any

from geosim.scoring.slots import Span
from geosim.streams.outputs.output import Change
from geosim.streams.outputs.registry import OUTPUTS
from geosim.streams.runtime.clock import Clock
from geosim.streams.store.control import Control
from geosim.streams.store.graph import Host


class Outputs:
    def __init__(self, control: Control, hosts: Sequence[Host], clock: Clock) -> None:
        self._hosts = hosts
        self._outputs = [kind(control, range(len(hosts)), len(hosts), clock) for kind in OUTPUTS]

    async def changes(self, span: Span) -> dict[str, list[Change[Any]]]:
        """Each output's records since the last call, by its name."""
        published: dict[str, list[Change[Any]]] = {}
        for output in self._outputs:
            for change in published[output.follows.name] if output.follows else ():
                output.take(change.key, change.value)
            published[output.name] = await output.step(self._hosts, span)
            while output.has_work:
                published[output.name] += await output.step(self._hosts, span)
        return published
