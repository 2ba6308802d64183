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


def skip_expired(state: Manifest, settings: Settings, topic: str) -> None:
    """What retention took has left the window. The marks go too, or they would show a gap."""
    if settings.window is None:
        raise GeosimError(f"Kafka has dropped records of {topic} that --window all needs.")
    state.ledger.marks.clear()
