"""Work that waits on something else. A wait that lasts is logged once, and is listed until it ends."""

import asyncio
from typing import Literal, Self

from geosim.streams.runtime.logs import log

Cause = Literal["kafka", "scoring"]

STALL_SECONDS = 10.0
"""A longer wait is a stall. Ordinary leader changes and rebalances take less."""

_OVER = {"kafka": "Nothing waits for Kafka any more.", "scoring": "Scoring goes on."}
_lasting: dict["Stall", str] = {}


def lasting(cause: Cause) -> list[str]:
    """Why this process's work has been waiting for longer than is usual."""
    return sorted({reason for stall, reason in _lasting.copy().items() if stall.cause == cause})


class Stall:
    """One activity's wait. As a context manager, it ends with the block."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause
        self._reason = ""
        self._timer: asyncio.TimerHandle | None = None

    @property
    def has_begun(self) -> bool:
        return self._timer is not None

    def begin(self, reason: str) -> None:
        """A wait that has begun already keeps its age, and takes the new reason."""
        self._reason = reason
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(STALL_SECONDS, self._report)
        elif self in _lasting:
            _lasting[self] = reason

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if _lasting.pop(self, None) and not lasting(self.cause):
            log.info("%s", _OVER[self.cause])

    def _report(self) -> None:
        if self._reason not in lasting(self.cause):
            log.warning("Stalled for %d seconds. %s", STALL_SECONDS, self._reason)
        _lasting[self] = self._reason

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
