"""The topics of one cluster: their names, the settings they need, and the checks on them at start-up."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from geosim.scoring.slots import SLOT_MS
from geosim.streams.runners.kafka.adapter import admin
from geosim.streams.runners.kafka.adapter.connection import Connection, Topic
from geosim.streams.runtime.clock import DAY_MS
from geosim.streams.runtime.errors import GeosimError, UnavailableError

DEFAULT_PARTITIONS = 8
MESSAGE_BYTES = 1_000_000

_RAW = {"retention.ms": str(DAY_MS), "segment.ms": str(DAY_MS // 24)}
_UNTIL_TRIMMED = {"retention.ms": "-1", "segment.ms": str(DAY_MS // 24)}
_BROKER_TIME = {"message.timestamp.type": "LogAppendTime"}
# Superseded values and tombstones hold keys of erased devices, so compaction gets a deadline.
_COMPACTED = {"cleanup.policy": "compact", "max.compaction.lag.ms": str(DAY_MS), "delete.retention.ms": str(DAY_MS)}


class Wanted(NamedTuple):
    name: str
    partitions: int
    config: dict[str, str]
    operations: tuple[str, ...]
    """What a worker's Kafka user must be allowed."""


class Acl(NamedTuple):
    resource: str
    name: str
    operations: tuple[str, ...]


@dataclass(frozen=True)
class Topics:
    prefix: str = "geosim"
    given_inputs: Mapping[str, str] = field(default_factory=dict)
    """The user's own input topics, each with its exchange or ""."""

    @property
    def inputs(self) -> Mapping[str, str]:
        return self.given_inputs or {self.requests: ""}

    @property
    def requests(self) -> str:
        return f"{self.prefix}.requests"

    @property
    def seeds(self) -> str:
        return f"{self.prefix}.seeds"

    @property
    def rows(self) -> str:
        return f"{self.prefix}.rows"

    @property
    def snapshots(self) -> str:
        return f"{self.prefix}.snapshots"

    @property
    def control(self) -> str:
        return f"{self.prefix}.control"

    @property
    def neighbours(self) -> str:
        return f"{self.prefix}.neighbours"

    @property
    def audience(self) -> str:
        return f"{self.prefix}.audience"

    @property
    def households(self) -> str:
        return f"{self.prefix}.households"

    @property
    def household_events(self) -> str:
        return f"{self.prefix}.household-events"

    def of_output(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    @property
    def rejects(self) -> str:
        return f"{self.prefix}.rejects"

    @property
    def clock(self) -> str:
        return f"{self.prefix}.clock"

    def wanted(self, partitions: int, window: int | None, *, households: bool = False) -> list[Wanted]:
        """Every topic that geosim makes if it is missing."""
        kept = -1 if window is None else window * SLOT_MS + 2 * DAY_MS
        log = {
            "cleanup.policy": "delete",
            "retention.ms": str(kept),
            "retention.bytes": "-1",
            "segment.ms": str(DAY_MS),
        }
        own = ("Read", "Write", "DescribeConfigs")
        of_households = [
            Wanted(self.households, partitions, _COMPACTED, own),
            Wanted(self.household_events, 1, {}, ("Read", "Write")),
        ]
        return [
            *([Wanted(self.requests, partitions, _RAW, ("Read",))] if self.requests in self.inputs else []),
            Wanted(self.seeds, 1, _RAW, ("Read",)),
            Wanted(self.rows, partitions, log, (*own, "Delete")),
            Wanted(self.snapshots, partitions, log | _UNTIL_TRIMMED, (*own, "Delete")),
            Wanted(self.control, 1, _COMPACTED, own),
            Wanted(self.neighbours, partitions, _COMPACTED, own),
            Wanted(self.audience, partitions, _COMPACTED, own),
            *(of_households if households else []),
            Wanted(self.rejects, 1, {}, ("Write",)),
            Wanted(self.clock, 1, _BROKER_TIME, ("Write", "DescribeConfigs")),
        ]

    def acls(self, wanted: list[Wanted]) -> list[Acl]:
        operations = dict.fromkeys(self.inputs, ("Read",)) | {topic.name: topic.operations for topic in wanted}
        return [*(Acl("topic", *item) for item in operations.items()), Acl("group", self.prefix, ("Read",))]


async def prepare(
    connection: Connection, topics: Topics, partitions: int, window: int | None, *, households: bool = False
) -> tuple[dict[str, Topic], list[str]]:
    """Makes what is missing and refuses what is unfit. Returns every topic, and any lax settings."""
    wanted = topics.wanted(partitions, window, households=households)
    names = {*topics.inputs, *(topic.name for topic in wanted)}
    found = await connection.describe(names)
    for name in topics.inputs.keys() - found.keys() - {topics.requests}:
        raise GeosimError(f"The input topic {name} does not exist.")
    for topic in wanted:
        if topic.name not in found:
            await admin.create_topic(connection.access, topic.name, topic.partitions, topic.config)
    found = await wait_for_leaders(connection, names)

    for topic in wanted:
        if topic.name not in (topics.requests, topics.rejects) and len(found[topic.name].leaders) != topic.partitions:
            raise GeosimError(
                f"The topic {topic.name} has {len(found[topic.name].leaders)} partitions, but this cluster needs it "
                f"to have {topic.partitions}: only input topics may change their count."
            )
    checked = [topic for topic in wanted if "DescribeConfigs" in topic.operations]
    configs = await admin.topic_configs(connection.access, [topic.name for topic in checked])
    for topic in checked:
        _require_config(topic, configs[topic.name])
    return found, [sentence for topic in checked for sentence in _lax(topic, configs[topic.name])]


async def wait_for_leaders(connection: Connection, names: set[str]) -> dict[str, Topic]:
    """A new topic takes a moment to reach every broker."""
    for _ in range(300):
        try:
            if len(found := await connection.describe(names)) == len(names):
                await connection.offsets(found)
                return found
        except UnavailableError:
            pass
        await asyncio.sleep(0.1)
    raise GeosimError(f"Some partition of {', '.join(sorted(names))} has had no leader for 30 seconds.")


def _require_config(topic: Wanted, config: Mapping[str, str]) -> None:
    for name, least in {**topic.config, "max.message.bytes": str(MESSAGE_BYTES)}.items():
        value = config.get(name, least)
        if name in ("cleanup.policy", "message.timestamp.type"):
            enough = value == least
        elif name in ("retention.ms", "retention.bytes", "max.message.bytes"):
            enough = value == "-1" or int(value) >= int(least) > 0
        else:
            continue
        if not enough:
            raise GeosimError(f"The topic {topic.name} has {name}={value}, which would lose data: set it to {least}.")


def _lax(topic: Wanted, config: Mapping[str, str]) -> Iterator[str]:
    for name, most in topic.config.items():
        value = config.get(name, most)
        if name.endswith(".ms") and most != "-1" and (value == "-1" or int(value) > int(most)):
            yield f"The topic {topic.name} has {name}={value}, so erased keys stay in it longer: set it to {most}."
