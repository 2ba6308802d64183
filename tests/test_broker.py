"""The brokers that the other tests stand on."""

import uuid

from confluent_kafka import KafkaError
from confluent_kafka.admin import AdminClient, NewTopic


def test_the_shared_broker_makes_topics_only_when_asked(kafka):
    admin = AdminClient({"bootstrap.servers": kafka, "allow.auto.create.topics": True})
    asked, unasked = uuid.uuid4().hex, uuid.uuid4().hex

    admin.create_topics([NewTopic(asked, 3)])[asked].result(30)

    error = admin.list_topics(unasked, timeout=30).topics[unasked].error
    assert error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
    assert unasked not in admin.list_topics(timeout=30).topics
