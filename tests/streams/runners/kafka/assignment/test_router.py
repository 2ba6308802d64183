import asyncio
from types import SimpleNamespace

import pytest

from geosim.scoring.guards import Limits
from geosim.streams.model.settings import Settings
from geosim.streams.runners.kafka import copies
from geosim.streams.runners.kafka.assignment.router import Router
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.errors import UnavailableError
from geosim.streams.store.control import Control
from geosim.streams.store.disk.folder import Folder

SHARD = frozenset([0])


def holder(path, *, offset, owns=False):
    settings = Settings(secret="", partitions=1, window=None, limits=Limits())
    held = copies.Copies(
        SimpleNamespace(settings=settings, control=Control(None), clock=now_ms), Folder(path, create=True)
    )
    held.hold(SHARD, SHARD if owns else frozenset())
    held.shards.held[0].state.offset = offset
    return held


def see_end(held, end):
    held.note_log_ends(copies.time.monotonic(), {0: end})
    asyncio.run(held.finish_recoveries())


def ask(router, cursor=-1):
    return asyncio.run(router.summaries({0: cursor}))[0]


def test_only_a_copy_that_has_caught_up_answers(tmp_path, monkeypatch):
    owner, standby = holder(tmp_path / "a", offset=3, owns=True), holder(tmp_path / "b", offset=9)
    router = Router(owner, 1)
    router.holders = [[owner, standby]]
    see_end(owner, 10)
    see_end(standby, 10)
    with pytest.raises(UnavailableError, match="recovering"):
        ask(router)

    standby.shards.held[0].state.offset = 10
    see_end(standby, 10)
    cursor = ask(router).cursor
    assert ask(router, cursor).touched is not None

    # With no word from Kafka, a standby cannot know that it is still current.
    monkeypatch.setattr(copies, "CAUGHT_UP_SECONDS", 0)
    with pytest.raises(UnavailableError, match="recovering"):
        ask(router)


def test_everything_counts_as_touched_once_another_copy_has_answered(tmp_path):
    owner, standby = holder(tmp_path / "a", offset=1, owns=True), holder(tmp_path / "b", offset=1)
    router = Router(owner, 1)
    see_end(owner, 1)
    see_end(standby, 1)
    router.holders = [[owner]]
    cursor = ask(router).cursor
    router.holders = [[standby]]
    ask(router)
    router.holders = [[owner]]
    assert ask(router, cursor).touched is None
