import pytest

from geosim.scoring.slots import SLOT_MS
from geosim.streams.model.settings import Settings
from geosim.streams.runners.kafka.snapshots.gaps import skip_expired
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.store.ledger import Ledger
from geosim.streams.store.shard import Manifest


def test_a_gap_is_passed_over_only_if_retention_can_have_made_it():
    settings = Settings(secret="", partitions=1, window=12)
    state = Manifest(ledger=Ledger(marks={"source": (5, 0)}, counts={100: {}}))
    with pytest.raises(GeosimError, match="no snapshot"):
        skip_expired(state, settings, 111 * SLOT_MS, "rows")
    skip_expired(state, settings, 112 * SLOT_MS, "rows")
    assert not state.ledger.marks
