"""Reaching the brokers, and asking them about topics."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from aiokafka import AIOKafkaClient, errors
from aiokafka.client import ConnectionGroup
from aiokafka.protocol.offset import OffsetRequest

from geosim.streams.runners.kafka.adapter.direct import receive_directly
from geosim.streams.runners.kafka.adapter.tls import Tls
from geosim.streams.runners.kafka.adapter.wire import FetchRequest, MetadataRequest
from geosim.streams.runtime.errors import GeosimError, UnavailableError

READ_COMMITTED = 1
TIMEOUT_MS = 15_000


@dataclass(frozen=True)
class Access:
    broker: str
    """One or more HOST:PORT, with commas between."""
    sasl_mechanism: str = "PLAIN"
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    tls: Tls | None = None
    replication: int | None = None
    """Of the topics that geosim makes. None is the broker's default."""

    def options(self) -> dict[str, Any]:
        """What every aiokafka client is made with."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": self.broker,
            "client_id": "geosim",
            "request_timeout_ms": TIMEOUT_MS,
            "security_protocol": f"SASL_{transport}" if self.sasl_username else transport,
            "ssl_context": self.tls.context if self.tls else None,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
        }


class Partition(NamedTuple):
    topic: str
    number: int


class Topic(NamedTuple):
    id: str
    leaders: dict[int, int]
    """The broker that leads each partition, or -1."""


class Connection:
    """A broker answers one connection's requests in turn, so whoever waits in a fetch needs their own."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._client = AIOKafkaClient(**access.options())

    async def __aenter__(self) -> Self:
        try:
            await self._client.bootstrap()
        except (errors.KafkaError, ValueError):
            await self._client.close()
            login = ", or it refuses the SASL login" if self.access.sasl_username else ""
            problem = await self.access.tls.problem(self.access.broker) if self.access.tls else None
            raise UnavailableError(problem or f"No Kafka broker answers at {self.access.broker}{login}.") from None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def ask(self, node: int, request: Any) -> Any:
        if isinstance(request, FetchRequest):
            receive_directly(self._client._conns.get((node, ConnectionGroup.DEFAULT)))
        try:
            return await self._client.send(node, request)
        except errors.KafkaError as error:
            self._client.force_metadata_update()
            raise UnavailableError(f"Kafka broker {node} does not answer ({type(error).__name__}).") from None
        except NotImplementedError:
            raise GeosimError("The broker is too old: geosim needs Kafka 2.8 or later.") from None

    async def describe(self, topics: Iterable[str], node: int | None = None) -> dict[str, Topic]:
        """Those of the topics that exist."""
        node = self._client.get_random_node() if node is None else node
        found = {}
        for code, name, topic_id, _, partitions, *_ in (await self.ask(node, MetadataRequest(list(topics)))).topics:
            if code != errors.UnknownTopicOrPartitionError.errno:
                check(code, name)
                found[name] = Topic(topic_id.hex(), {partition[1]: partition[2] for partition in partitions})
        return found

    async def offsets(self, topics: Mapping[str, Topic], *, earliest: bool = False) -> dict[Partition, int]:
        """Where each partition ends for a reader of committed records, or where it begins."""
        by_node: dict[int, dict[str, list[tuple[int, int]]]] = {}
        for name, topic in topics.items():
            for number, leader in topic.leaders.items():
                by_node.setdefault(leader, {}).setdefault(name, []).append((number, -2 if earliest else -1))
        asked = (self.ask(node, OffsetRequest(-1, READ_COMMITTED, list(of.items()))) for node, of in by_node.items())
        found = {}
        for response in await asyncio.gather(*asked):
            for name, partitions in response.topics:
                for number, code, _, offset in partitions:
                    check(code, name)
                    found[Partition(name, number)] = offset
        return found

    async def ends(self, topics: Iterable[str]) -> dict[Partition, int]:
        return await self.offsets(await self.describe(topics))


def check(code: int, topic: str) -> None:
    """Raises what an error code from Kafka means for a topic."""
    error = errors.for_code(code)
    if error is errors.TopicAuthorizationFailedError:
        raise GeosimError(f"This Kafka user may not use the topic {topic}: `geosim topics` lists the ACLs it needs.")
    if error is errors.InvalidTopicError:
        raise GeosimError(f"{topic} is not a valid name for a Kafka topic.")
    if error is not errors.NoError:
        raise UnavailableError(f"Kafka cannot serve the topic {topic} now ({error.__name__}).")
