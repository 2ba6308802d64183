"""The operator's own decoder, for records that are not JSON."""

from collections.abc import Callable

import msgspec

from geosim.streams.runtime.hooks import load_hook


def load_decoder(name: str) -> Callable[[bytes], bytes]:
    """Imports `module:function`, and wraps it to give JSON, so that its events meet the same rules."""
    function = load_hook(name, "--decoder", "decoder")

    def to_json(value: bytes) -> bytes:
        try:
            result = function(value)
            if isinstance(result, bytes | str):
                return result if isinstance(result, bytes) else result.encode()
            return msgspec.json.encode(result)
        except Exception:  # its message may quote the record, so the event is only counted as malformed
            return b""

    return to_json
