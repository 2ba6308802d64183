"""The raw ids and addresses that numbered devices and places go by."""

from functools import cache
from socket import AF_INET6, inet_ntop

import numpy as np
from numpy.typing import NDArray

from geosim.streams.analysis.traffic.chance import Chance, Ints

Texts = NDArray[np.object_]

# No part of these /8 networks is private or reserved.
_NETWORKS = [first for first in range(1, 224) if first not in (10, 100, 127, 169, 172, 192, 198, 203)]
_HOSTS = 256 * 254  # Neither .0 nor .255.
ADDRESSES = len(_NETWORKS) * 256 * _HOSTS
_IPV6_BLOCK, _PREFIXES = np.uint64(0x2600 << 48), 1 << 52  # The /64s of 2600::/12.


def texts(values: list[str]) -> Texts:
    """Strings that numpy can pick from and join."""
    return np.array(values, dtype=object)


def uuids(chance: Chance, question: str, numbers: Ints) -> list[str]:
    """Version 4, in lower case."""
    halves = [chance.bits(f"{question} {half}", numbers) for half in ("high", "low")]
    octets = np.stack(halves, axis=1).astype(">u8").view(np.uint8)
    octets[:, 6] = octets[:, 6] & 0x0F | 0x40
    octets[:, 8] = octets[:, 8] & 0x3F | 0x80
    digits = np.frombuffer(octets.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    lines = np.insert(digits, [8, 12, 16, 20, 32], list(b"----\n"), axis=1)
    return lines.tobytes().decode().splitlines()


@cache
def _address_halves() -> tuple[Texts, Texts]:
    networks = [f"{first}.{second}." for first in _NETWORKS for second in range(256)]
    return texts(networks), texts([f"{third}.{last}" for third in range(256) for last in range(1, 255)])


def addresses(chance: Chance, places: Ints) -> list[str]:
    """A public IPv4 address for each place, and no two places share one."""
    networks, hosts = _address_halves()
    number = chance.shuffled("address", places % ADDRESSES, ADDRESSES)
    result: list[str] = (networks[number // _HOSTS] + hosts[number % _HOSTS]).tolist()
    return result


def hex_ids(chance: Chance, question: str, numbers: Ints) -> list[str]:
    """Sixteen hexadecimal digits each, and no two numbers share them."""
    return chance.bits(question, numbers).astype(">u8").tobytes().hex(" ", 8).split()


def ipv6_addresses(chance: Chance, prefixes: Ints, hosts: Ints) -> list[str]:
    """A public address for each host, in a /64 that no two prefix numbers share."""
    network = chance.shuffled("prefix", prefixes % _PREFIXES, _PREFIXES).astype(np.uint64) | _IPV6_BLOCK
    halves = np.stack([network, chance.bits("host", hosts) | np.uint64(1)], axis=1)
    packed = halves.astype(">u8").tobytes()
    return [inet_ntop(AF_INET6, packed[at : at + 16]) for at in range(0, len(packed), 16)]
