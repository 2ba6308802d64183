"""Makes topics and reads their settings."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from geosim.streams.runners.kafka.adapter.connection import Access, Partition, check
from geosim.streams.runtime.errors import GeosimError, UnavailableError


async def create_topic(access: Access, name: str, partitions: int, config: Mapping[str, str]) -> None:
    """A topic that another worker has just made will do."""
    topic = NewTopic(name, partitions, 1, topic_configs=dict(config))
    # The constructor predates brokers that take -1 for their default.
    topic.replication_factor = access.replication or -1
    async with _admin(access) as admin:
        [(_, code, reason)] = (await admin.create_topics([topic])).topic_errors
    if code == errors.TopicAuthorizationFailedError.errno:
        raise GeosimError(
            f"The topic {name} is missing and this Kafka user may not create it: `geosim topics` prints what an "
            "administrator must make."
        )
    if code not in (errors.NoError.errno, errors.TopicAlreadyExistsError.errno):
        raise GeosimError(f"Kafka would not create the topic {name}: {reason}")


async def topic_configs(access: Access, names: Iterable[str]) -> dict[str, dict[str, str]]:
    async with _admin(access) as admin:
        responses = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name) for name in names])
    configs = {}
    for response in responses:
        for code, _, _, name, entries in response.resources:
            check(code, name)
            configs[name] = {entry[0]: entry[1] for entry in entries}
    return configs


async def delete_records(access: Access, starts: Mapping[Partition, int]) -> bool:
    """Deletes what lies before an offset of each partition. False if this Kafka user may not."""
    before = {TopicPartition(*partition): RecordsToDelete(start) for partition, start in starts.items()}
    async with _admin(access) as admin:
        try:
            await admin.delete_records(before)
        except errors.TopicAuthorizationFailedError:
            return False
    return True


async def set_group_offsets(access: Access, group: str, offsets: Mapping[Partition, tuple[int, str]]) -> None:
    """Commits offsets, each with its note, for a group that has no members."""
    commits = {TopicPartition(*partition): commit for partition, commit in offsets.items()}
    try:
        async with AIOKafkaConsumer(**access.options(), group_id=group, enable_auto_commit=False) as consumer:
            consumer.assign(list(commits))
            consumer.pause(*commits)
            await consumer.commit(commits)
    except errors.KafkaError as error:
        raise GeosimError(f"Kafka would not set the offsets of the group {group} ({type(error).__name__}).") from None


@asynccontextmanager
async def _admin(access: Access) -> AsyncIterator[Any]:
    admin = AIOKafkaAdminClient(**access.options())
    try:
        await admin.start()
        yield admin
    except errors.KafkaError as error:
        raise UnavailableError(f"Kafka did not answer a request about topics ({type(error).__name__}).") from None
    finally:
        await admin.close()
