"""What it means when a row partition starts after a shard's offset."""

from geosim.streams.model.settings import Settings
from geosim.streams.runners.kafka.control_log import ControlLog
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.store.shard import Manifest


async def is_trimmed(log: ControlLog, shard: int, offset: int) -> bool:
    """True if a snapshot has rows from that offset on. Its entry was written before they were trimmed."""
    await log.catch_up()
    snapshot = log.control.snapshot(shard)
    return snapshot is not None and snapshot.offset > offset


def skip_expired(state: Manifest, settings: Settings, now_ms: int, topic: str) -> None:
    """Lets a shard pass over rows that no snapshot has, if retention can have taken them. It then loses its marks.

    Retention takes only rows that arrived before the window, so it is never why a shard with later rows lacks some.
    """
    if settings.window is None:
        raise GeosimError(f"Kafka has dropped records of {topic} that --window all needs.")
    if any(arrived >= settings.span(now_ms).first for arrived in state.ledger.counts):
        raise GeosimError(
            f"Rows of the window are gone from {topic}, and no snapshot is known to have them. If this comes again "
            "after a restart, start a worker that has the shard on its disk, or restore a backup."
        )
    state.ledger.marks.clear()
