"""TLS to the brokers. Their certificates and names are always checked."""

import asyncio
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from aiokafka.conn import collect_hosts

from geosim.streams.runtime.errors import GeosimError


@dataclass(frozen=True)
class Tls:
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    key_password: str | None = field(default=None, repr=False)

    @cached_property
    def context(self) -> ssl.SSLContext:
        if self.key and not self.cert:
            raise GeosimError("--tls-key needs --tls-cert.")
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError:
            raise GeosimError(f"Cannot read PEM certificates from {self.ca}.") from None
        if self.cert:
            try:
                # With no password at all, OpenSSL would stop and ask for one.
                context.load_cert_chain(self.cert, self.key, self.key_password or "")
            except OSError:
                raise GeosimError(
                    f"Cannot use the certificate {self.cert}: it and its key must be PEM files that match, and an "
                    "encrypted key needs GEOSIM_TLS_KEY_PASSWORD."
                ) from None
        return context

    async def problem(self, brokers: str) -> str | None:
        """What goes wrong in a handshake with one of the brokers, which aiokafka keeps to itself."""
        try:
            host, port, _ = collect_hosts(brokers)[0]
            async with asyncio.timeout(2):
                reader, writer = await asyncio.open_connection(host, port, ssl=self.context)
                try:
                    await reader.read(1)  # In TLS 1.3 a client is refused only after the handshake.
                finally:
                    writer.close()
        except ssl.SSLCertVerificationError as error:
            return f"The certificate of the broker at {brokers} is not trusted ({error.verify_message}): see --tls-ca."
        except (ssl.SSLError, ConnectionResetError):
            pass
        except (OSError, ValueError):
            return None
        return f"The broker at {brokers} ends the TLS connection: it has no TLS there, or wants another --tls-cert."
