"""The operator's own decoder, for records that are not JSON."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from geosim.streams.runtime.errors import GeosimError


def load_decoder(name: str) -> Callable[[bytes], bytes]:
    """Imports `module:function`, and wraps it to give JSON, so that its events meet the same rules."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise GeosimError("--decoder must be module:function.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise GeosimError(f"Cannot load the decoder {name}: {type(error).__name__}: {error}.") from None
    if not callable(function):
        raise GeosimError(f"The decoder {name} is not a function.")

    def to_json(value: bytes) -> bytes:
        try:
            result = function(value)
            if isinstance(result, bytes | str):
                return result if isinstance(result, bytes) else result.encode()
            return msgspec.json.encode(result)
        except Exception:  # its message may quote the record, so the event is only counted as malformed
            return b""

    return to_json
