"""An input partition's name in frames and marks, and what those marks can tell an operator."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from geosim.streams.model.frames import NO_EPOCH, Position
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.store.shards import ShardReport

_SCHEME = "kafka"


class CommitNote(msgspec.Struct):
    """Committed beside an offset."""

    cluster: str
    topic_id: str
    malformed: int
    epoch: int = NO_EPOCH
    """The leader epoch of the record before the offset."""


def source_name(partition: Partition, topic_id: str) -> str:
    """With the topic's id in it, a topic that is made again is a new source and starts with no mark."""
    return f"{_SCHEME}/{partition.topic}/{partition.number}/{topic_id}"


def parse_source(source: str) -> tuple[Partition, str]:
    """A partition and its topic's id."""
    _, topic, number, topic_id = source.split("/")
    return Partition(topic, int(number)), topic_id


def input_positions(marks: Sequence[Mapping[str, Position]]) -> dict[str, int]:
    """From every shard's marks, the offset of each input partition before which all shards have all rows."""
    shared = (
        source for source in marks[0] if source.startswith(f"{_SCHEME}/") and all(source in some for some in marks)
    )
    return {source: min(some[source][0] for some in marks) for source in shared}


def losses(shards: Iterable[ShardReport]) -> Iterator[str]:
    """A sentence for each way in which Kafka lost records."""
    ids: dict[str, set[str]] = {}
    skipped: dict[str, int] = {}
    truncated: dict[str, int] = {}
    for shard in shards:
        for source, count in shard.truncated.items():
            truncated[source] = max(truncated.get(source, 0), count)
        for source in shard.marks:
            if source.startswith(f"{_SCHEME}/"):
                _, topic, _, topic_id = source.split("/")
                ids.setdefault(topic, set()).add(topic_id)
                skipped[source] = max(skipped.get(source, 0), shard.skipped.get(source, 0))
    for topic, known in sorted(ids.items()):
        if len(known) > 1:
            yield (
                f"The input topic {topic} was deleted and made again. The new one is read from its start; "
                "anything unread in the old one is lost."
            )
    for source, count in sorted(skipped.items()):
        if count:
            _, topic, number, _ = source.split("/")
            yield (
                f"{count:,} offsets of the input topic {topic}, partition {number}, were never read: Kafka had "
                "dropped them, or the group's offset was moved past them."
            )
    for source, count in sorted(truncated.items()):
        _, topic, number, _ = source.split("/")
        yield (
            f"Kafka lost {count:,} offsets of the topic {topic}, partition {number}, after they were read. They stay "
            "counted, and so are the records that have taken their offsets."
        )
