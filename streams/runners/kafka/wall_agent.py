"""The wall agent: input topics in; frames, keyed seeds and rejects out.

An offset is committed only after everything made from the records before it is acknowledged. So a
crash can only repeat records, and the shards' marks drop repeats.
"""

import asyncio
from collections.abc import Iterable
from itertools import chain

import msgspec

from geosim.scoring.slots import SLOT_MS
from geosim.streams.model import frames
from geosim.streams.model.sightings import Verdict
from geosim.streams.runners.kafka.adapter.agent import Submit
from geosim.streams.runners.kafka.adapter.app import App
from geosim.streams.runners.kafka.adapter.connection import Partition
from geosim.streams.runners.kafka.adapter.reader import Fetched, Reader, retry_forever
from geosim.streams.runners.kafka.cluster import Cluster
from geosim.streams.runners.kafka.seed_requests import OpenGraph, seed_entries
from geosim.streams.runners.kafka.sources import CommitNote, source_name
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.runtime.logs import log
from geosim.streams.runtime.stalls import Stall
from geosim.streams.wall.unreadable_sources import UNREADABLE_FROM, leading_malformed
from geosim.streams.wall.wall import Wall

BACKLOG_RECORDS = 5_000


class WallAgent:
    def __init__(
        self, cluster: Cluster, app: App, wall: Wall, partitions: Iterable[Partition], graph: OpenGraph
    ) -> None:
        self._graph = graph
        self._cluster = cluster
        self._app = app
        self._wall = wall
        self._partitions = sorted(partitions)
        self._reader: Reader | None = None
        self._notes: dict[Partition, CommitNote] = {}
        self._uncommitted: dict[Partition, tuple[int, str]] = {}
        self.done: dict[Partition, int] = {}
        self.paused: dict[Partition, str] = {}

    @property
    def backlog(self) -> bool:
        return self._reader is not None and self._reader.behind > BACKLOG_RECORDS

    async def feed(self, submit: Submit[list[Fetched]]) -> None:
        if not self._partitions:
            return
        starts = await retry_forever(self._starts)
        positions, ids = ({at.partition: at.end for at in starts}, {at.partition.topic: at.topic_id for at in starts})
        await submit(starts)  # Even an idle source gets a mark in every shard.
        access, epochs = self._cluster.connection.access, {at.partition: at.epoch for at in starts}
        async with Reader(access, positions, ids, epochs=epochs, renewable=True, rewind=True) as self._reader:
            while True:
                if batch := await self._reader.read():
                    handled = await submit(batch)
                    if not self._reader.behind:  # Reading ahead would only make small batches, and queue them.
                        await handled.wait()

    async def handle(self, batch: list[Fetched]) -> None:
        cluster, addressed, rejects = self._cluster, [], []
        now = cluster.clock()
        for fetched in batch:
            partition = fetched.partition
            note = self._notes.get(partition)
            if note is None or note.topic_id != fetched.topic_id:
                note = self._notes[partition] = self._new_note(fetched.topic_id)
            note.epoch = fetched.epoch
            if partition.topic == cluster.topics.seeds:
                rejects += await self._take_seeds(fetched)
            elif partition not in self.paused:
                sightings = self._wall.records(fetched.records.columns(), cluster.topics.inputs[partition.topic])
                cluster.meter.judged(sightings, fetched.written)
                note.malformed = leading_malformed(note.malformed, sightings)
                if note.malformed >= UNREADABLE_FROM:
                    self._pause(partition)
                    continue
                broken = sightings.offset[sightings.verdict == Verdict.MALFORMED]
                rejects += [_reject(partition, offset) for offset in dict.fromkeys(broken.tolist())]
                source, shards = source_name(partition, fetched.topic_id), cluster.settings.partitions
                times = {"arrived": now // SLOT_MS, "oldest": cluster.oldest(sightings), "epoch": fetched.epoch}
                addressed.append(
                    frames.to_frames(sightings, source, fetched.start, fetched.end, shards=shards, **times)
                )
        if rejects:
            await cluster.writer.write(Partition(cluster.topics.rejects, 0), rejects)
        await cluster.deliver(chain.from_iterable(addressed))
        for fetched in batch:
            if fetched.partition not in self.paused:
                self.done[fetched.partition] = fetched.end
                note_text = msgspec.json.encode(self._notes[fetched.partition]).decode()
                self._uncommitted[fetched.partition] = (fetched.end, note_text)

    async def commit_regularly(self) -> None:
        with Stall("kafka") as stall:
            while True:
                await asyncio.sleep(1)
                stall.begin("Kafka does not take the consumer group's offsets.")
                if await self.commit():
                    stall.end()

    async def commit(self) -> bool:
        """False if it failed. The worst that can cost is a replay."""
        if offsets := dict(self._uncommitted):
            try:
                await self._app.commit_offsets(offsets)
            except UnavailableError:
                return False
            self._uncommitted = dict(self._uncommitted.items() - offsets.items())
        return True

    def _new_note(self, topic_id: str) -> CommitNote:
        return CommitNote(self._cluster.ids[self._cluster.topics.rows], topic_id, 0)

    async def _starts(self) -> list[Fetched]:
        """An empty fetch at each partition's committed offset, or else at its beginning."""
        connection = self._cluster.connection
        topics = await connection.describe({partition.topic for partition in self._partitions})
        earliest = await connection.offsets(topics, earliest=True)
        committed = await self._app.committed(self._partitions)
        starts = []
        for partition in self._partitions:
            if partition not in earliest:
                raise UnavailableError(f"The input topic {partition.topic} has no partition {partition.number} now.")
            topic_id = topics[partition.topic].id
            offset, text = committed.get(partition, (earliest[partition], ""))
            # An offset that an operator has set has no note.
            new = self._new_note(topic_id)
            note = msgspec.json.decode(text, type=CommitNote) if text else new
            if (note.cluster, note.topic_id) != (new.cluster, new.topic_id):
                offset, note = earliest[partition], new  # The group has outlived its cluster or the topic.
            self._notes[partition] = note
            starts.append(Fetched(partition, topic_id, offset, offset, epoch=note.epoch))
        return starts

    async def _take_seeds(self, fetched: Fetched) -> list[tuple[None, bytes]]:
        """Writes a fetch of the seeds topic to the control log, and returns the rejects."""
        if (missed := fetched.start - self.done.get(fetched.partition, fetched.start)) > 0:
            log.warning("Kafka dropped %d records of %s before they were read.", missed, fetched.partition.topic)
        entries, rejected = await seed_entries(self._cluster, fetched, self._graph)
        await self._cluster.write(entries)
        return [_reject(fetched.partition, offset) for offset in rejected]

    def _pause(self, partition: Partition) -> None:
        self.paused[partition] = (
            f"Partition {partition.number} of {partition.topic} is paused: its first {UNREADABLE_FROM:,} records are "
            "all malformed. Restart with a --decoder for them, or move the group's offset past them."
        )
        if self._reader:
            del self._reader.positions[partition]


def _reject(partition: Partition, offset: int) -> tuple[None, bytes]:
    where = {"topic": partition.topic, "partition": partition.number, "offset": offset}
    return None, msgspec.json.encode({"reason": Verdict.MALFORMED.label, **where})
