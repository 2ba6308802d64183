"""Has the socket write each response where it will stay. Through asyncio's streams, it would be copied twice more."""

import asyncio
import ctypes
from io import BytesIO
from typing import Any

_LENGTH = 4
_new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)
"""Given no source, it does not spend a pass over the memory on zeros."""


def receive_directly(connection: Any) -> None:
    """Takes over the reading of an `AIOKafkaConnection`, if it is between responses."""
    if connection and connection.connected() and not connection._requests:
        transport = connection._writer.transport
        if transport.get_protocol() is connection._protocol:
            transport.set_protocol(_Receiver(connection, transport))


class _Receiver(asyncio.BufferedProtocol):
    def __init__(self, connection: Any, transport: asyncio.Transport) -> None:
        self._connection, self._transport, self._streams = connection, transport, connection._protocol
        self._expect(_LENGTH, body=False)

    def _expect(self, size: int, *, body: bool) -> None:
        self._buffer, self._size, self._filled, self._body = BytesIO(_new_bytes(None, size)), size, 0, body

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer.getbuffer()[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        if self._filled < self._size:
            return
        if self._body:
            # Later, as a buffer gives up its bytes without a copy only once nobody has a view of it.
            asyncio.get_running_loop().call_soon(self._hand_over, self._buffer)
            self._expect(_LENGTH, body=False)
        else:
            self._expect(int.from_bytes(self._buffer.getvalue(), signed=True), body=True)

    def _hand_over(self, response: BytesIO) -> None:
        try:
            self._connection._handle_frame(response.getvalue())
        except Exception:  # As in aiokafka: the connection closes, and its requests fail.
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._streams.connection_lost(exc)

    def pause_writing(self) -> None:
        self._streams.pause_writing()

    def resume_writing(self) -> None:
        self._streams.resume_writing()
