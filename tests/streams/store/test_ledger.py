"""A shard's marks, when Kafka gives the offsets of lost records to new ones."""

import numpy as np
import pytest

from geosim.streams.model.frames import NO_EPOCH, Frame
from geosim.streams.store.ledger import Ledger


def new_rows(ledger, start, end, epoch):
    """Of a frame with one row for each offset."""
    offsets = np.arange(end - start)
    frame = Frame("input", (start, 0), (end, 0), 0, 0, [], *[offsets] * 7, epoch)
    return len(offsets) - min(ledger.advance(frame), len(offsets))


@pytest.mark.parametrize(
    ("frames", "rows", "truncated"),
    [
        pytest.param([(0, 15, 0), (15, 20, 3), (10, 15, 0), (15, 22, 3)], 22, 0, id="a replay across a leader change"),
        pytest.param([(0, 15, 0), (10, 10, 1), (10, 18, 2)], 23, 5, id="a loss that the reader notices"),
        pytest.param([(0, 15, 0), (8, 10, 0), (10, 18, 2)], 23, 5, id="a loss after the committed offset"),
        pytest.param([(0, 15, 0), (10, 18, 2), (0, 10, 0), (10, 10, 1), (10, 19, 2)], 24, 5, id="a replay of a loss"),
        pytest.param([(0, 15, 0), (10, 12, 2), (12, 15, 0), (12, 18, 2)], 23, 5, id="a stalled worker's lost records"),
        pytest.param([(0, 15, NO_EPOCH), (5, 10, 0), (10, 18, 1)], 18, 0, id="a mark of format 1"),
        pytest.param([(0, 5, 0), (5, 15, NO_EPOCH), (10, 18, 1)], 18, 0, id="a worker of format 1 in between"),
    ],
)
def test_each_record_counts_once(frames, rows, truncated):
    ledger = Ledger()
    assert sum(new_rows(ledger, *frame) for frame in frames) == rows
    assert (ledger.truncated.get("input", 0), ledger.skipped) == (truncated, {})
