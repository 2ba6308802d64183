"""Logging that cannot leak input: an exception's message may quote a request, so only its type and place show."""

import logging
import traceback
from typing import Any

log = logging.getLogger("geosim")


def describe(error: BaseException) -> str:
    return "".join([*traceback.format_tb(error.__traceback__), type(error).__name__])


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name != log.name and isinstance(record.args, tuple):
            record.args = tuple(type(arg).__name__ if isinstance(arg, BaseException) else arg for arg in record.args)
        return super().format(record)

    def formatException(self, exc_info: Any) -> str:  # noqa: N802 (the name is logging's)
        return describe(exc_info[1])


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    log.setLevel(logging.INFO)
    # These repeat an outage many times a second, which geosim logs once, or log whole task reprs.
    for name in ("aiokafka", "asyncio", "faust", "mode", "streams"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
