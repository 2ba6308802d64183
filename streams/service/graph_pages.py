"""Every device's links, a page of devices at a time, in order of key.

Keys are hashes, so each page is much like the one before. The cursor therefore carries the number of
devices to take next, fitted to the rows that the last page read and the links that it made.
"""

import re
from typing import NamedTuple

import pyarrow as pa

from geosim.scoring.arrays import Keys
from geosim.scoring.network import Query, TooLargeError, neighbours
from geosim.scoring.ranking import Ranking
from geosim.streams.model import answers, calls
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.checks import checked_query
from geosim.streams.service.node import Node
from geosim.streams.service.tables import LINKS, LINKS_WITH_KINDS, key_column, kind_column, number_column, to_stream
from geosim.streams.store.graph import ShardedGraph

FIRST_DEVICES = 256
MOST_DEVICES = 400_000
ROWS_READ = 3_000_000
"""A page reads about this many rows at most."""
_GROWTH = 8
_ALL_KEYS = 2**64


class _Cursor(NamedTuple):
    first: int = 0
    """The lowest key that the page may hold."""
    devices: int = FIRST_DEVICES

    @staticmethod
    def parse(text: str) -> "_Cursor":
        if not (parts := re.fullmatch(r"([0-9a-f]{16})-([1-9][0-9]{0,5})", text)):
            raise GeosimError("The cursor must be the `next` of an earlier page.")
        return _Cursor(int(parts[1], 16), min(int(parts[2]), MOST_DEVICES))

    def __str__(self) -> str:
        return f"{self.first:016x}-{self.devices}"


async def page(node: Node, call: calls.GetGraph) -> answers.GraphPage:
    query = checked_query(call.metric, call.timing, call.top)._replace(
        model=node.control.model, min_strength=call.min_strength
    )
    if not 0 <= call.min_strength < float("inf"):
        raise GeosimError("The minimum strength must be a number from 0 up.")
    cursor = _Cursor.parse(call.cursor) if call.cursor else _Cursor()
    graph = await node.graph()
    listed = await graph.devices_from(cursor.first, cursor.devices + 1)
    devices, ranking = await _scored(graph, listed[: cursor.devices], query, 2 * call.page_links)
    links = _as_arrow_stream(devices, ranking, call.with_kinds)
    if len(devices) == len(listed):
        return answers.GraphPage(len(devices), links, None, 1.0)

    room = min(_GROWTH, ROWS_READ / (graph.rows_read + 1), call.page_links / (len(ranking.device) + 1))
    following = _Cursor(int(listed[len(devices)]), min(int(len(devices) * room) + 1, MOST_DEVICES))
    return answers.GraphPage(len(devices), links, str(following), following.first / _ALL_KEYS)


async def _scored(graph: ShardedGraph, devices: Keys, query: Query, most_links: int) -> tuple[Keys, Ranking]:
    """As many of the first devices as stay within `most_links`, and their lists."""
    while len(devices) > 1:
        try:
            return devices, (await neighbours(graph, devices, query, most_links))[0]
        except TooLargeError:
            devices = devices[: max(1, len(devices) // 4)]
    return devices, (await neighbours(graph, devices, query))[0]


def _as_arrow_stream(devices: Keys, ranking: Ranking, with_kinds: bool) -> bytes:
    ends = key_column(devices.repeat(ranking.sizes)), key_column(ranking.device)
    measures = number_column(ranking.strength), number_column(ranking.shared)
    if with_kinds:
        return to_stream(pa.table([*ends, *measures, kind_column(ranking.kind)], schema=LINKS_WITH_KINDS))
    return to_stream(pa.table([*ends, *measures], schema=LINKS))
