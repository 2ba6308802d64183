"""Reaching the brokers, and asking them about topics."""

import asyncio
import random
from collections import Counter
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from aiokafka import errors
from aiokafka.conn import collect_hosts
from aiokafka.protocol.offset import OffsetRequest

from geosim.streams.runners.kafka.adapter.messages import CONSUMER, READ_COMMITTED, MetadataRequest
from geosim.streams.runners.kafka.adapter.oauth import TokenHook, TokenHookError, TokenProvider
from geosim.streams.runners.kafka.adapter.sockets import FAILURES, Address, Sockets
from geosim.streams.runners.kafka.adapter.tls import Tls
from geosim.streams.runtime.errors import GeosimError, UnavailableError

TIMEOUT_MS = 15_000
BROKERS_ASKED = 3
STRAGGLER_SECONDS = 0.3
"""How long the first broker's metadata waits for that of the others."""

_EPOCH_ERRORS = {74: "FencedLeaderEpochError", 75: "UnknownLeaderEpochError", 78: "OffsetNotAvailableError"}
"""aiokafka has no names for these."""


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
    sasl_token_hook: TokenHook | None = None
    """With it, the mechanism is OAUTHBEARER."""

    def __post_init__(self) -> None:
        if self.sasl_mechanism == "OAUTHBEARER" and not self.sasl_token_hook:
            raise GeosimError("OAUTHBEARER needs --sasl-token-hook, a function that returns the token.")
        if self.sasl_token_hook and (self.sasl_username or self.sasl_mechanism.startswith("SCRAM")):
            raise GeosimError("--sasl-token-hook is for OAUTHBEARER, which takes no --sasl-username.")

    @property
    def logs_in(self) -> bool:
        return bool(self.sasl_username or self.sasl_token_hook)

    def options(self) -> dict[str, Any]:
        """What every aiokafka client is made with."""
        transport, hook = "SSL" if self.tls else "PLAINTEXT", self.sasl_token_hook
        return {
            "bootstrap_servers": self.broker,
            "client_id": "geosim",
            "request_timeout_ms": TIMEOUT_MS,
            "security_protocol": f"SASL_{transport}" if self.logs_in else transport,
            "ssl_context": self.tls.context if self.tls else None,
            "sasl_mechanism": "OAUTHBEARER" if hook else self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
            "sasl_oauth_token_provider": TokenProvider(hook) if hook else None,
        }


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"partition {self.number} of {self.topic}"


class Leader(NamedTuple):
    """Of two claims to a partition, the greater is the newer."""

    epoch: int
    node: int
    """The broker, or -1 while there is none."""


class Topic(NamedTuple):
    id: str
    leaders: dict[int, Leader]
    """By partition."""


class Connection:
    def __init__(self, access: Access) -> None:
        self.access = access
        self.brokers: dict[int, Address] = {}
        """The live ones by node id, as of the last `describe` that asked several."""
        self._sockets = Sockets(access.options())

    async def __aenter__(self) -> Self:
        try:
            await self.describe([])
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._sockets.close()

    async def ask(self, node: int, request: Any) -> Any:
        """The request must be safe to repeat."""
        if node not in self.brokers:
            raise UnavailableError(f"Kafka broker {node} is not among the live ones.")
        address = self.brokers[node]
        try:
            return await self._send(address, request)
        except FAILURES as error:
            why = _refused_login(error) or f"Kafka broker {node} does not answer at {address}."
            raise UnavailableError(why) from None

    async def describe(self, topics: Iterable[str], node: int | None = None) -> dict[str, Topic]:
        """Those of the topics that exist, as the broker `node` has them, or else the newest that several have.

        A broker that is cut off from the controller goes on naming the old leaders, itself among them.
        """
        request = MetadataRequest(list(topics))
        if node is not None:
            return _topics(await self.ask(node, request))
        responses = await self._ask_several(request)
        self.brokers = {node: Address(host, port) for one in responses for node, host, port, *_ in one.brokers}
        views = [_topics(response) for response in responses]
        return {name: _newest([view[name] for view in views if name in view]) for name in set().union(*views)}

    async def offsets(self, topics: Mapping[str, Topic], *, earliest: bool = False) -> dict[Partition, int]:
        """Where each partition ends for a reader of committed records, or where it begins."""
        by_node: dict[int, dict[str, list[tuple[int, int]]]] = {}
        for name, topic in topics.items():
            for number, leader in topic.leaders.items():
                if leader.node < 0:
                    raise UnavailableError(f"Kafka has no leader for {Partition(name, number)}.")
                by_node.setdefault(leader.node, {}).setdefault(name, []).append((number, -2 if earliest else -1))
        requests = {node: OffsetRequest(CONSUMER, READ_COMMITTED, list(of.items())) for node, of in by_node.items()}
        found = {}
        for response in await asyncio.gather(*(self.ask(node, request) for node, request in requests.items())):
            for name, partitions in response.topics:
                for number, code, _, offset in partitions:
                    check(code, name)
                    found[Partition(name, number)] = offset
        return found

    async def ends(self, topics: Iterable[str]) -> dict[Partition, int]:
        return await self.offsets(await self.describe(topics))

    async def _send(self, address: Address, request: Any) -> Any:
        try:
            response = await self._sockets.send(address, request)
        except (NotImplementedError, errors.IncompatibleBrokerVersion):
            raise GeosimError("The broker is too old: geosim needs the protocol of Kafka 2.8 or later.") from None
        # So answers a broker that is still starting, or has refused a token, which aiokafka takes for a login.
        if isinstance(request, MetadataRequest) and not response.brokers:
            raise errors.MetadataEmptyBrokerList
        return response

    async def _ask_several(self, request: Any) -> list[Any]:
        """Turns to the addresses that the user gave when no known broker answers: they may all have moved."""
        known = random.sample(list(self.brokers.values()), min(len(self.brokers), BROKERS_ASKED))
        where = ",".join(sorted(map(str, self.brokers.values()))) or self.access.broker
        try:
            addresses = known or [Address(host, port) for host, port, _ in collect_hosts(where)]
            return await _answers([self._send(address, request) for address in addresses])
        except (*FAILURES, ValueError) as error:
            self.brokers = {}
            raise UnavailableError(await self._explain(error, where)) from None

    async def _explain(self, error: Exception, where: str) -> str:
        access = self.access
        why = _refused_login(error) or (await access.tls.problem(where) if access.tls else None)
        login = ", or it refuses the SASL login" if access.logs_in else ""
        return why or f"No Kafka broker answers at {where}{login}."


async def _answers(requests: Sequence[Coroutine[Any, Any, Any]]) -> list[Any]:
    """The first answer, and those that follow it closely. With none, it raises one of the failures."""
    tasks = [asyncio.create_task(request) for request in requests]
    try:
        pending = set(tasks)
        while pending and all(task.exception() for task in tasks if task.done()):
            _, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        if pending:
            await asyncio.wait(pending, timeout=STRAGGLER_SECONDS)
        return [task.result() for task in tasks if task.done() and not task.exception()] or [tasks[0].result()]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _refused_login(error: Exception) -> str | None:
    if isinstance(error, TokenHookError):
        return str(error.args[0])
    if isinstance(error, errors.SaslAuthenticationFailed | errors.UnsupportedSaslMechanismError):
        return f"Kafka refuses the SASL login ({type(error).__name__})."
    return None


def _topics(response: Any) -> dict[str, Topic]:
    found = {}
    for code, name, topic_id, _, partitions, *_ in response.topics:
        if code != errors.UnknownTopicOrPartitionError.errno:
            check(code, name)
            leaders = {number: Leader(epoch, node) for _, number, node, epoch, *_ in partitions}
            found[name] = Topic(topic_id.hex(), leaders)
    return found


def _newest(views: Sequence[Topic]) -> Topic:
    """Epochs start again when a topic is made again, so the id is the one that most brokers give."""
    [(topic_id, _)] = Counter(view.id for view in views).most_common(1)
    claims = sorted(claim for view in views if view.id == topic_id for claim in view.leaders.items())
    return Topic(topic_id, dict(claims))


def check(code: int, topic: str) -> None:
    """Raises what an error code from Kafka means for a topic."""
    error = errors.for_code(code)
    if error is errors.TopicAuthorizationFailedError:
        raise GeosimError(f"This Kafka user may not use the topic {topic}: `geosim topics` lists the ACLs it needs.")
    if error is errors.InvalidTopicError:
        raise GeosimError(f"{topic} is not a valid name for a Kafka topic.")
    if error is not errors.NoError:
        raise UnavailableError(f"Kafka cannot serve the topic {topic} now ({_EPOCH_ERRORS.get(code, error.__name__)}).")
