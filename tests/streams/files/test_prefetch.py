import itertools
import os
import threading

import pytest

from geosim.streams.files.prefetch import prefetched


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)


def test_items_and_then_a_failure_come_in_order():
    def items():
        yield from range(10)
        raise KeyError

    taken = []
    with pytest.raises(KeyError):
        taken.extend(prefetched(items(), piped=False))
    assert taken == list(range(10))


@pytest.mark.parametrize("piped", [False, True])
def test_only_files_get_a_thread_and_it_ends_with_the_reading(piped):
    makers = prefetched((threading.current_thread() for _ in itertools.count()), piped=piped)
    maker = next(makers)
    makers.close()
    assert (maker is threading.current_thread(), maker.is_alive()) == (piped, piped)
