"""What the compiled loops need and numba lacks: reading by address, many bytes at a time, and a lenient cache.

Nothing here checks a bound. Each caller says why it stays inside its buffer.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from inspect import getfile
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic

from geosim.scoring.arrays import Column

F = TypeVar("F", bound=Callable[..., Any])

LANES = 64

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False}


class _Cache(FunctionCache):
    """A damaged file or a full disk costs a compilation, and stops nothing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its whole compiler, where kept code needs only the runtime.
        with suppress(Exception):
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        with suppress(OSError):
            self.flush()  # type: ignore[no-untyped-call]
        return None

    def save_overload(self, *given: Any) -> None:
        with suppress(Exception):
            super().save_overload(*given)  # type: ignore[no-untyped-call]


def inlined(function: F) -> F:
    """A part of an `entry`."""
    unwrapped: dict[str, Any] = _NO_ALLOCATION | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(function, forceinline=True, **unwrapped))


def entry(function: F) -> F:
    """Machine code, made at the first call and kept on disk if there is anywhere to write it."""
    return _compiled(function, [], _NO_ALLOCATION | {"nogil": True})


def entry_using(*modules: ModuleType, holds_gil: bool = False) -> Callable[[F], F]:
    """The same for a function that may allocate arrays, and uses the code or the constants of these modules.

    A very short call should hold the GIL, as getting it back from a busy thread takes milliseconds.
    """
    return lambda function: _compiled(function, [Path(getfile(module)) for module in modules], {"nogil": not holds_gil})


def without_dispatch(function: F, *example: object) -> F:
    """An entry's machine code for arguments of exactly these types, which are then not worked out at each call."""
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, example))))


def _compiled(function: F, other_files: list[Path], options: dict[str, Any]) -> F:
    # numba checks only the function's own file for changes, so the others go into the name that it is kept under.
    sources = b"".join(path.read_bytes() for path in [*sorted(Path(__file__).parent.glob("*.py")), *other_files])
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    compiled = numba.njit(function, **options)
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(F, compiled)


def _instructions(emit: Callable[..., Any]) -> Callable[..., int]:
    """A function of 64-bit integers for compiled code. `emit` takes an LLVM builder, and then those."""

    def typed(_: Any, *given: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            values = zip(cgutils.unpack_tuple(builder, packed[0]), given, strict=True)  # type: ignore[no-untyped-call]
            return emit(builder, *(context.cast(builder, value, kind, types.int64) for value, kind in values))

        return types.int64(types.StarArgTuple.from_types(given)), build  # type: ignore[no-untyped-call]

    typed.__name__ = emit.__name__
    return cast(Callable[..., int], intrinsic(typed))


def _pointer(builder: Any, at: Any, kind: Any) -> Any:
    return builder.inttoptr(at, kind.as_pointer())


def _lanes(builder: Any, at: Any, test: str, sign: str) -> Any:
    kind = ir.VectorType(_BYTE, LANES)
    return builder.icmp_signed(test, builder.load(_pointer(builder, at, kind), align=1), kind([ord(sign)] * LANES))


@inlined
def address(array: Column) -> int:
    return int(np.int64(array.ctypes.data))


@_instructions
def byte(builder: Any, at: Any) -> Any:
    return builder.zext(builder.load(_pointer(builder, at, _BYTE)), _WORD)


@_instructions
def word(builder: Any, at: Any) -> Any:
    """Eight bytes, the first lowest."""
    return builder.load(_pointer(builder, at, _WORD), align=1)


@_instructions
def put(builder: Any, at: Any, value: Any) -> Any:
    builder.store(value, _pointer(builder, at, _WORD), align=1)
    return value


@_instructions
def copy(builder: Any, to: Any, source: Any, size: Any) -> Any:
    ends = [_pointer(builder, at, _BYTE) for at in (to, source)]
    memcpy = builder.module.declare_intrinsic("llvm.memcpy", [ends[0].type, ends[1].type, _WORD])
    builder.call(memcpy, [*ends, size, cgutils.false_bit])
    return size


@_instructions
def stop_bits(builder: Any, at: Any) -> Any:
    """A bit for each of the next LANES bytes that is a quote, a backslash, a control code or not ASCII."""
    quote, backslash, odd = (_lanes(builder, at, *test) for test in (("==", '"'), ("==", "\\"), ("<", " ")))
    return builder.bitcast(builder.or_(builder.or_(quote, backslash), odd), _WORD)


@_instructions
def line_bits(builder: Any, at: Any) -> Any:
    return builder.bitcast(_lanes(builder, at, "==", "\n"), _WORD)


@_instructions
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.false_bit)


@_instructions
def bit_count(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_instructions
def prefetch(builder: Any, at: Any) -> Any:
    """Asks for a line of memory without waiting for it. Any address will do."""
    pointer, number = _pointer(builder, at, _BYTE), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
    builder.call(
        builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind), [pointer, *map(number, (0, 3, 1))]
    )
    return at
