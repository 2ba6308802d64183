"""A few rows with a wrong date must not empty a store that has a window."""

import pytest

import geosim
from tests.naive import SECRET, frame

JUNE, DAY = 240_000, 12
USUAL = [(f"d{number % 9}", "home", JUNE + number % 100, 1) for number in range(300)]
STRAYS = [("stray", "home", JUNE + 177 * DAY, 1), ("stray", "cafe", JUNE + 60 * DAY, 1)]


@pytest.fixture
def store(tmp_path):
    with geosim.open(tmp_path, secret=SECRET, window="10d") as store:
        yield store


@pytest.mark.parametrize("loads", [[USUAL, STRAYS], [STRAYS[:1], USUAL, STRAYS[1:]], [STRAYS + USUAL]])
def test_in_any_order_the_other_rows_count(store, loads):
    for rows in loads:
        store.ingest(frame(rows))
    status = store.status()
    assert (status.visits, status.dropped) == (300, {})
    assert "(2) are too few and too far ahead" in status.notices[0]


def test_a_stray_date_within_the_window_expires_nothing(store):
    store.ingest(frame(USUAL))
    store.ingest(frame([("stray", "home", JUNE + 17 * DAY, 1)]))
    assert store.status().visits == 300


def test_rows_ahead_count_once_others_join_them(store, tmp_path):
    store.ingest(frame(USUAL + STRAYS[:1]))
    store.close()
    with geosim.open(tmp_path, secret=SECRET) as store:
        assert store.status().visits == 300
        store.ingest(frame([(f"d{number}", "home", JUNE + 176 * DAY, 1) for number in range(40)]))
        assert (store.status().visits, store.status().notices) == (41, [])
        # What has expired is gone, refusals too, so the window never goes back to it.
        assert store.ingest(frame(USUAL * 10)).dropped == {"late": 3000}
