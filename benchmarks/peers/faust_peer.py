"""Faust as its manual uses it: an event at a time. Arguments: BROKER TOPIC STATE_DIR GROUP."""

import sys
import time

import faust
import wall
from confluent_kafka.admin import AdminClient, NewTopic

broker, topic, folder, group = sys.argv[1:]
# Faust ignores a topic that it has only just made, so make them first.
admin = AdminClient({"bootstrap.servers": broker})
names = [f"{group}-{table}{end}" for table in ("profiles", "visitors") for end in ("", "-changelog")]
for made in admin.create_topics([NewTopic(name, 4) for name in names]).values():
    made.result()
time.sleep(1)

app = faust.App(
    group,
    broker=f"kafka://{broker}",
    store="rocksdb://",
    datadir=folder,
    topic_partitions=4,
    web_enabled=False,
    producer_linger=0.1,
    producer_max_batch_size=512 << 10,
)


def count_by(name: str) -> faust.TopicT:
    rows = app.topic(f"{group}-{name}", key_serializer="raw", value_serializer="raw", internal=True)
    table = app.Table(name, default=int)

    @app.agent(rows, name=name)
    async def count(stream: faust.StreamT) -> None:
        async for row in stream:
            table[row.decode()] += 1
            wall.progress["applied"] += 1

    return rows


profiles, visitors = count_by("profiles"), count_by("visitors")


@app.agent(app.topic(topic, value_serializer="raw"))
async def hashing(stream: faust.StreamT) -> None:
    async for request in stream:
        device, location, slot = wall.sighting(request)
        await profiles.send(key=b"%x" % device, value=b"%x/%x/%d" % (device, location, slot))
        await visitors.send(key=b"%x" % location, value=b"%x/%x/%d" % (location, device, slot))


wall.report_progress()
faust.Worker(app, quiet=True, redirect_stdouts=False, loglevel="ERROR").execute_from_commandline()
