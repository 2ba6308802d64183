"""Logging that cannot leak input: an exception's message may quote a request, so only its type and place show."""

import json
import logging
import traceback
from datetime import UTC, datetime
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


class _JsonFormatter(_Formatter):
    """One object a line, made only of what the text form would show."""

    def format(self, record: logging.LogRecord) -> str:
        super().format(record)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.message}
        return json.dumps(entry | ({"exception": self.formatException(record.exc_info)} if record.exc_info else {}))


def log_to_stderr(form: str = "text") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if form == "json" else _Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    log.setLevel(logging.INFO)
    # These loggers repeat an outage many times a second, which geosim logs once, or print whole task reprs.
    # Faust's services log under the module that subclasses them, hence the last name.
    for name in ("aiokafka", "asyncio", "faust", "mode", "geosim.streams"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
