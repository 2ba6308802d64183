"""Makes topics and reads their settings."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from geosim.streams.runners.kafka.adapter.connection import Access, check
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
