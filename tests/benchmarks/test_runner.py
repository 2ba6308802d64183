"""The benchmark's stopwatch and its topics."""

import itertools
import uuid

import pytest

from benchmarks import topics
from benchmarks.timing import BenchmarkError, Progress, measure


@pytest.fixture(autouse=True)
def idle_core(monkeypatch):
    monkeypatch.setattr("benchmarks.timing.busy_seconds", lambda core: 0.0)


def timed(reports):
    """One report a second, on an input of 1,000 requests."""
    return measure((Progress(*report) for report in reports), 1_000, 0, itertools.count().__next__)


def test_the_rate_leaves_out_the_warm_up_and_runs_until_the_engine_has_finished():
    timing = timed([(0, 0, False), (240, 0, False), (400, 300, False), (1000, 1000, False), (1000, 1000, True)])
    assert (timing.per_second, timing.wall_seconds) == (350, 5)


def test_an_input_used_up_by_the_warm_up_gives_no_rate():
    assert timed([(900, 900, False), (1000, 1000, True)]).per_second is None


@pytest.mark.parametrize(
    ("reports", "message"), [([(500, 500, False)], "stopped"), (itertools.repeat((5, 5, False)), "stalled")]
)
def test_an_engine_that_does_not_finish_gets_no_time(reports, message):
    with pytest.raises(BenchmarkError, match=message):
        timed(reports)


def test_the_input_holds_as_many_requests_as_asked(kafka):
    topic = uuid.uuid4().hex
    traffic = topics.traffic_for(3_000, seed=1, consent=0.3, dirty=0.2)

    source = topics.fill(kafka, topic, traffic, requests=3_000, seeds=20, partitions=4, producer={})

    (batch,) = traffic.batches()
    assert (source.requests, source.clean, len(source.seeds)) == (3_000, sum(batch.clean[:3_000]), 20)
    assert topics.latest(kafka, topic)[None] in batch.requests()[2_996:3_000]
