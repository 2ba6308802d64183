"""Quix Streams. Arguments: BROKER TOPIC STATE_DIR GROUP."""

import sys

import wall
from quixstreams import Application, State

broker, topic, folder, group = sys.argv[1:]
app = Application(
    broker,
    consumer_group=group,
    auto_offset_reset="earliest",
    state_dir=folder,
    commit_interval=10,
    loglevel="ERROR",
    producer_extra_config={"linger.ms": 100},
)
sightings = app.dataframe(app.topic(topic, value_deserializer="bytes")).apply(wall.sighting)


def count_by(first: int, second: int) -> None:
    def count(row: list[int], state: State) -> None:
        token = f"{row[second]}/{row[2]}"
        state.set(token, state.get(token, 0) + 1)
        wall.progress["applied"] += 1

    sightings.group_by(lambda row: str(row[first]), name=f"by{first}").update(count, stateful=True)


count_by(0, 1)
count_by(1, 0)
wall.report_progress()
app.run()
