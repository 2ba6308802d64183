"""The limit on open files, which is often 1,024 until a process asks for more."""

import resource
from contextlib import suppress

from geosim.streams.runtime.errors import GeosimError

FILES_A_SHARD = 8
"""RocksDB holds seven when it is empty, and one more for each of its table files."""
OTHER_FILES = 128

_WANTED = (10_240, 1 << 20)
"""The limits to ask for. macOS reports no hard limit, but may refuse more than the first."""


def raise_limit() -> None:
    for wanted in _WANTED:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def require_enough_for(shards: int) -> None:
    """Refuses more shards than the limit allows. Past it, any socket or file would fail with a misleading error."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= limit < (needed := OTHER_FILES + FILES_A_SHARD * shards):
        raise GeosimError(
            f"{shards} shards need over {needed:,} open files, and this process may have {limit:,}: raise the hard "
            "limit to 65,536 (ulimit -Hn, or LimitNOFILE in systemd)."
        )
