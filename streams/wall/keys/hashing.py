"""Keyed 64-bit hashes of canonical ids. docs/privacy.md publishes the recipe and its test vectors."""

import hmac
import re
from collections.abc import Iterable

import mmh3
import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.keys.digests import digests, one_by_one


class Hasher:
    """mmh3's 128-bit digest, encrypted as one AES block. A key is the block's first 64 bits."""

    def __init__(self, subsecret: bytes) -> None:
        self._subsecret = subsecret
        # ECB is right here: each block is one independent use of AES as a keyed permutation.
        self._cipher = Cipher(algorithms.AES(subsecret), modes.ECB())
        self._encrypt = self._cipher.encryptor().update

    def __reduce__(self) -> tuple[type["Hasher"], tuple[bytes]]:
        """A cipher cannot be pickled, and the processes that read a folder need one."""
        return Hasher, (self._subsecret,)

    def blocks(self, values: Iterable[str] | Texts) -> bytes:
        """Sixteen bytes for each canonical value."""
        hashed = digests(values) if isinstance(values, Texts) else one_by_one(map(str.encode, values))
        return self._cipher.encryptor().update(hashed)  # Threads cannot share an encryptor.

    def key_bytes(self, value: str) -> bytes:
        """One key, with no array around it."""
        return self.key_of_utf8(value.encode())

    def key_of_utf8(self, value: bytes | bytearray) -> bytes:
        return self._encrypt(mmh3.mmh3_x64_128_digest(value))[:8]

    def keys(self, values: Iterable[str] | Texts) -> NDArray[np.uint64]:
        return keys_of(self.blocks(values))

    def keys_of_blocks(self, blocks: bytes) -> NDArray[np.uint64]:
        """A key for each 16 bytes."""
        return keys_of(self._cipher.encryptor().update(blocks))

    def adopt(self, blocks: bytes, old: "Hasher") -> bytes:
        """The blocks that this hasher gives for the values behind another's, without those values."""
        return self._encrypt(old._cipher.decryptor().update(blocks))


class Secret:
    """The operator's secret, and the hashers derived from it."""

    def __init__(self, digits: str) -> None:
        secret = parse_secret(digits)
        self.device_secret = hmac.digest(secret, b"geosim device", "sha256")
        """All that a bidder needs. It gives neither the secret nor any location's key."""
        self.devices = Hasher(self.device_secret)
        self.locations = Hasher(hmac.digest(secret, b"geosim location", "sha256"))
        self.publishers = Hasher(hmac.digest(secret, b"geosim publisher", "sha256"))
        self.households = Hasher(hmac.digest(secret, b"geosim household", "sha256"))
        self.fingerprint = hmac.digest(secret, b"geosim fingerprint", "sha256")[:8].hex()


def parse_secret(digits: str) -> bytes:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", digits.strip()):
        raise GeosimError("The secret must be 64 hex digits, such as `openssl rand -hex 32` prints.")
    return bytes.fromhex(digits.strip())


def keys_of(blocks: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(blocks, ">u8")[::2].astype(np.uint64)
