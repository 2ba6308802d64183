"""Lets test processes that run side by side install what is missing one at a time."""

import fcntl
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def installing(config):
    """Whatever is installed inside is announced on the terminal, not in captured output."""
    with (Path(tempfile.gettempdir()) / "geosim-tests-installing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with config.pluginmanager.get_plugin("capturemanager").global_and_fixture_disabled():
            yield
