"""The audience topic in memory, kept current for as long as the bidder runs."""

import asyncio
from collections.abc import Callable
from functools import partial

from geosim.streams.model.keys import campaign_and_key
from geosim.streams.outputs.audiences import Membership
from geosim.streams.runners.kafka.adapter.connection import Access, Connection
from geosim.streams.runners.kafka.adapter.reader import Reader, retry_forever
from geosim.streams.runners.kafka.output import read_into
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.logs import log

RELOAD_SECONDS = 1

Leases = dict[bytes, tuple[tuple[str, float], ...]]
"""Each device's campaigns, with the second at which each lapses. Values are replaced, never changed."""


class Members:
    def __init__(self, access: Access, topic: str, ready: Callable[[], None]) -> None:
        """`ready` is called when the whole topic has been read for the first time."""
        self._access, self._topic, self._ready = access, topic, ready
        self._loads = 0
        self.leases: Leases = {}
        self.failure: BaseException | None = None
        """Why the leases are not to be trusted. An outage is no such reason, as they lapse by themselves."""

    async def follow(self) -> None:
        """Raises only before it is ready. After an error, such as lost records, it reads the topic afresh."""
        async with Connection(self._access) as connection:
            while True:
                loads = self._loads
                try:
                    await self._load_and_follow(connection)
                except GeosimError as error:
                    if not self._loads:
                        raise
                    if self._loads > loads:
                        log.warning("%s The matcher reads the audience afresh.", error)
                    else:  # That has failed too.
                        self.failure = error
                await asyncio.sleep(RELOAD_SECONDS)

    async def _load_and_follow(self, connection: Connection) -> None:
        topic = self._topic
        if not (found := await retry_forever(lambda: connection.describe([topic]))):
            raise GeosimError(f"The topic {topic} does not exist: start a worker first.")
        ends = await retry_forever(lambda: connection.ends([topic]))
        async with Reader(self._access, dict.fromkeys(ends, 0), {topic: found[topic].id}) as reader:
            leases: Leases = {}  # The old ones answer until these are whole.
            while any(reader.positions[partition] < end for partition, end in ends.items()):
                read_into(partial(_update, leases), await reader.read(), Membership)
            self.leases, self.failure = leases, None
            self._loads += 1
            if self._loads == 1:
                self._ready()
            while True:
                read_into(partial(_update, leases), await reader.read(), Membership)


def _update(leases: Leases, record_key: str, member: Membership | None) -> None:
    campaign, device = campaign_and_key(record_key)
    key = device.to_bytes(8)
    held = [lease for lease in leases.get(key, ()) if lease[0] != campaign]
    if member:
        held.append((campaign, member.expires / 1000))
    if held:
        leases[key] = tuple(sorted(held))
    else:
        leases.pop(key, None)
