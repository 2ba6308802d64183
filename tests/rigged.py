"""The `geosim` command with faults wired in from the environment. The product has no such switches.

RIG_SKEW puts this machine's clock wrong by so many milliseconds.
RIG_CLOCK names a file with milliseconds to add to the cluster's clock. RIG_SMALL makes checkpoints, merges,
snapshots and trims frequent. RIG_ROLL sets how often segments are rolled.
RIG_NO_FILTER switches the duplicate filter off. RIG_CRASH names a file: once that holds the
name of one of POINTS, the process is killed the next time it gets there.
"""

import functools
import os
import signal
import sys
import time
from pathlib import Path

RIGGED = [sys.executable, __file__]
POINTS = ("mid-send", "before-commit", "before-manifest", "after-manifest", "mid-merge", "before-purge")
POINTS += ("mid-snapshot", "before-snapshot-entry", "before-trim")


def crash_at(point):
    path = Path(os.environ["RIG_CRASH"])
    if path.exists() and path.read_text() == point:
        os.kill(os.getpid(), signal.SIGKILL)


def wrap(owner, name, before=None, after=None):
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments, **named):
        before and before(*arguments)
        result = original(*arguments, **named)
        after and after(*arguments)
        return result

    setattr(owner, name, wrapped)


def rig_crashes():
    from geosim.streams.runners.kafka.adapter import admin
    from geosim.streams.runners.kafka.adapter.app import App
    from geosim.streams.runners.kafka.adapter.writer import Writer
    from geosim.streams.runners.kafka.snapshots import parts
    from geosim.streams.store.disk import runs
    from geosim.streams.store.disk.database import Database
    from geosim.streams.store.shard_builder import ShardBuilder

    def called_from(name):
        return sys._getframe(3).f_code.co_name == name

    send = Writer._send

    async def send_and_crash(writer, partition, batch):
        written = await send(writer, partition, batch)
        if partition.topic.endswith(".rows"):
            crash_at("mid-send")
        if partition.topic.endswith(".snapshots"):
            crash_at("mid-snapshot")
        return written

    upload = parts.upload

    async def upload_and_crash(*arguments):
        written = await upload(*arguments)
        crash_at("before-snapshot-entry")
        return written

    Writer._send, parts.upload = send_and_crash, upload_and_crash
    wrap(admin, "delete_records", before=lambda *_: crash_at("before-trim"))
    wrap(ShardBuilder, "finish", before=lambda *_: crash_at("mid-restore"))
    wrap(App, "commit_offsets", before=lambda *_: crash_at("before-commit"))
    wrap(Database, "commit", lambda *_: crash_at("before-manifest"), lambda *_: crash_at("after-manifest"))
    wrap(Database, "purge_pages", before=lambda *_: crash_at("before-purge"))
    wrap(runs.RunWriter, "append", after=lambda *_: called_from("merge") and crash_at("mid-merge"))


def main():
    if skew := os.environ.get("RIG_SKEW"):
        time_ns = time.time_ns
        time.time_ns = lambda: time_ns() + int(skew) * 10**6
    if ahead := os.environ.get("RIG_CLOCK"):
        from geosim.streams.runners.kafka.adapter.writer import Writer
        from geosim.streams.runners.kafka.broker_clock import BrokerClock
        from geosim.streams.runtime.clock import now_ms

        BrokerClock.now_ms = lambda _: now_ms() + int(Path(ahead).read_text() or 0)
        # Kafka refuses records from the future, so the writer keeps the real clock.
        Writer.clock = property(lambda _: now_ms, lambda *_: None)

    from geosim.streams.files import documents, source
    from geosim.streams.model import frames
    from geosim.streams.store import shard, shards
    from geosim.streams.store.disk import pages
    from geosim.streams.ui import cli

    if os.environ.get("RIG_SMALL"):
        shards.MEMORY_ROWS, pages.PAGE_ROWS, source.BATCH_EVENTS = 4000, 64, 1000
        shard.DEAD_ROWS, documents.BLOCKS_AT_ONCE = 0, 1
    if os.environ.get("RIG_SMALL") and "worker" in sys.argv:
        from geosim.streams.runners.kafka import aggregation_agent
        from geosim.streams.runners.kafka.assignment import membership
        from geosim.streams.runners.kafka.snapshots import parts, taker

        membership.ABSENCE_SECONDS, aggregation_agent.CHECKPOINT_SECONDS = 5, 3
        taker.OLDEST_MS, taker.REST_SECONDS, taker.TRIM_DELAY_MS, parts.RECORDS_AT_ONCE = 2_000, 2, 2_000, 500
    if seconds := os.environ.get("RIG_ROLL"):
        from geosim.streams.runners.kafka import worker

        worker.ROLL_SECONDS = float(seconds)
    if os.environ.get("RIG_NO_FILTER"):
        frames.Frame.rows_before = lambda *_: 0
    if os.environ.get("RIG_CRASH"):
        rig_crashes()
    cli.main()


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])
    main()
