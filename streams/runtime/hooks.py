"""Functions that users name as MODULE:FUNCTION."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from geosim.streams.runtime.errors import GeosimError


def load_hook(name: str, flag: str, what: str) -> Callable[..., Any]:
    """The module may be installed, or lie in the current folder. Errors name the option `flag` and call it `what`."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise GeosimError(f"{flag} must be module:function.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function: object = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise GeosimError(f"Cannot load the {what} {name}: {type(error).__name__}: {error}.") from None
    if not callable(function):
        raise GeosimError(f"The {what} {name} is not a function.")
    return function
