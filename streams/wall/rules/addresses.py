"""IP addresses as locations.

Both families share one line of 64-bit numbers: an IPv4 address is its 32 bits, and an IPv6 address
its /64. They overlap only in ::/32, which is unroutable and stands at 0.
"""

import ipaddress
import re
from collections.abc import Iterable
from functools import cache
from itertools import product, repeat
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

import numpy as np
from numpy.typing import NDArray

from geosim.scoring.arrays import Ints, Keys, Mask
from geosim.streams.model.sightings import Verdict
from geosim.streams.wall.columns.texts import Texts
from geosim.streams.wall.columns.values import attempt
from geosim.streams.wall.rules import limits

_MAPPED = bytes(10) + b"\xff\xff"
_NETWORK_END, _NETWORK_BYTES = b":/64", 32
_SEPARATORS = re.compile(r"[\s,;]+")
_PORT_OR_ZONE = re.compile(r"\[(.+?)(?:%.*)?\](?::\d+)?|((?:::ffff:)?[^:]+):\d+|(.+?)(?:%.*|/32|/128)", re.IGNORECASE)
_MASKED = re.compile(r"(?<=\.)(\*+|x+)(?=\.|$)|(?<=\.)0/\d\d?$", re.IGNORECASE)


class Ranges:
    """A set of addresses, from CIDR blocks, single addresses and `first-last` pairs."""

    def __init__(self, texts: Iterable[str]) -> None:
        spans = np.array(sorted([(0, 0), *map(span, texts)]), np.uint64)
        self._firsts = spans[:, 0].copy()
        self._reach = np.maximum.accumulate(spans[:, 1])

    def hold(self, points: NDArray[np.uint64]) -> Mask:
        return points <= self._reach[np.searchsorted(self._firsts, points, "right") - 1]


def span(text: str) -> tuple[int, int]:
    """The first and last point of a range. Raises ValueError, whose message quotes it."""
    if "-" in text:
        first, last = (ipaddress.ip_address(end.strip()) for end in text.split("-"))
    else:
        network = ipaddress.ip_network(text, strict=False)
        first, last = network.network_address, network.broadcast_address
    if first.version != last.version or int(first) > int(last):
        raise ValueError("not a range")
    if first.version == 4 or first.packed[:12] == last.packed[:12] == _MAPPED:
        return int(first) & 0xFFFFFFFF, int(last) & 0xFFFFFFFF
    return max(int(first) >> 64, 1 << 32), max(int(last) >> 64, 1 << 32)


_UNROUTABLE = Ranges(
    """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
    192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
    ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20""".split()  # noqa: SIM905
)


def locate(texts: Texts, excluded: Ranges | None) -> tuple[Texts, NDArray[np.uint8]]:
    """The canonical form and the verdict of each text's first public address."""
    is_ipv4, points = _dotted(texts)
    verdict = np.where(is_ipv4, _verdicts(points, False, excluded), np.uint8(Verdict.NO_LOCATION))
    untidy = (texts.given & ~is_ipv4).nonzero()[0]
    if not len(untidy):
        return texts, verdict
    points, host_halves = _ipv6_halves(texts[untidy])
    is_ipv6 = points >> np.uint64(32) != 0
    verdict[untidy[is_ipv6]] = _verdicts(points[is_ipv6], host_halves[is_ipv6] != 0, excluded)
    texts, untidy = texts.replaced(untidy[is_ipv6], _networks(points[is_ipv6])), untidy[~is_ipv6]
    # What is left may be lists, or have ports or masks.
    entries = [
        (row, *entry)
        for row, text in zip(untidy.tolist(), texts[untidy].tolist(), strict=True)
        for entry in _entries(text)
    ]
    if entries:
        rows, names, wide, hosts = zip(*entries, strict=True)
        verdicts = _verdicts(np.array(wide, np.uint64), np.array(hosts), excluded)
        order = np.argsort(verdicts == Verdict.UNROUTABLE_IP, kind="stable")
        owners, first = np.unique(np.array(rows)[order], return_index=True)
        texts, verdict[owners] = texts.replaced(owners, Texts.of(names)[order[first]]), verdicts[order[first]]
    return texts, verdict


def _ipv6_halves(texts: Texts) -> Keys:
    """The first and the last 64 bits of each text that is an IPv6 address and nothing more, and zeros for others."""
    packed, _ = attempt(map(inet_pton, repeat(AF_INET6), texts.tolist()), (OSError, ValueError), bytes(16))
    return np.frombuffer(b"".join(packed), ">u8").astype(np.uint64).reshape(-1, 2).T


@cache
def _group_spellings() -> tuple[Keys, Ints]:
    """Each 16-bit group in hex with a colon after it, as eight bytes, and the length of that."""
    spellings = np.array([b"%x:" % group for group in range(1 << 16)], "S8")
    return spellings.view(np.uint64), np.strings.str_len(spellings).astype(np.int64)


def _networks(points: Keys) -> Texts:
    """Each /64 as `_entry` spells it, such as `2601:6::/64`. The zero groups at its end merge into the `::`."""
    spellings, sizes = _group_spellings()
    data = np.zeros(_NETWORK_BYTES * len(points) + 8, np.uint8)
    words_at: Keys = np.ndarray(len(data) - 7, np.uint64, data, strides=(1,))
    start = np.arange(len(points)) * _NETWORK_BYTES
    end = start.copy()
    for shift in 0, 16, 32, 48:
        rest = points << np.uint64(shift)
        group = (rest >> np.uint64(48)).view(np.int64)
        words_at[end] = spellings[group]
        end += sizes[group] * (rest != 0)
    words_at[end] = int.from_bytes(_NETWORK_END, "little")
    return Texts(data, start, end + len(_NETWORK_END) - start)


@cache
def _shapes() -> tuple[NDArray[np.uint8], Keys, NDArray[np.uint32], NDArray[np.uint32]]:
    """Tables for `_dotted`. An address has one of 81 shapes, as each of its four octets has one to three digits.

    1. The number of each shape, by a mask with a bit for each dot and for the end of the text. Number 0 is no shape.
    2. By octet and shape, the bit of the text at which the octet starts.
    3. By shape and octet, how many bits its digits lack of four bytes.
    4. The right spelling of each value from 0 to 255: its digits at the end of four bytes, the first of which counts
       the bytes that they lack.
    """
    sizes = np.array([(0, 0, 0, 0), *product((1, 2, 3), repeat=4)])
    ends = (sizes + 1).cumsum(axis=1) - 1
    numbers = np.zeros(1 << 16, np.uint8)
    numbers[(1 << ends).sum(axis=1)] = np.arange(len(sizes))
    octets = (str(octet).encode() for octet in range(256))
    spellings = np.frombuffer(b"".join(bytes([4 - len(text)]) + text.rjust(3, b"\0") for text in octets), "<u4")
    return numbers, (8 * (ends - sizes).T).astype(np.uint64), (32 - 8 * sizes).astype(np.uint32), spellings


def _dotted(texts: Texts) -> tuple[Mask, Keys]:
    """Which texts are IPv4 addresses in the canonical spelling, and their points."""
    numbers, starts, lacking, spellings = _shapes()
    rows, end_bit = texts.windows(16), 1 << np.minimum(texts.size, 16)
    dot_bits = np.packbits(rows == ord("."), bitorder="little").view("<u2")
    shape = numbers.take((dot_bits & (end_bit - 1) | end_bit) * (texts.size < 16)).astype(np.intp)

    # Each octet's digits are shifted to the start of four bytes, and from there to their end, as in `spellings`.
    low, high = rows.view("<u8").T
    third_start = starts[2].take(shape)
    from_third = low >> third_start | high << (64 - third_start)
    spelled = np.empty((len(rows), 4), np.uint32)
    spelled[:, 0] = low
    spelled[:, 1] = low >> starts[1].take(shape)
    spelled[:, 2] = from_third
    spelled[:, 3] = from_third >> (starts[3] - starts[2]).take(shape)
    lacks = lacking.take(shape, axis=0)
    spelled = spelled << lacks | lacks >> 3

    digits = spelled >> 8 & 0x0F0F0F
    octets = (digits * 0x640A01 >> 16).astype(np.uint8)  # The product's third byte is 100 a + 10 b + c.
    # Only digits without leading zeros, up to 255, come back the same from their value.
    tidy = (spellings.take(octets) != spelled).view(np.uint32)[:, 0] == 0
    return tidy, octets.view(">u4")[:, 0].astype(np.uint64)


def _verdicts(points: NDArray[np.uint64], has_host: Mask | bool, excluded: Ranges | None) -> NDArray[np.uint8]:
    verdict = np.zeros(len(points), np.uint8)
    if excluded:
        verdict[excluded.hold(points)] = Verdict.EXCLUDED
    # A point's last byte is IPv4's last octet, or bits 56-63 of IPv6, whose host half must be zero too.
    verdict[(points & np.uint64(255) == 0) & np.logical_not(has_host)] = Verdict.TRUNCATED_IP
    verdict[_UNROUTABLE.hold(points)] = Verdict.UNROUTABLE_IP
    return verdict


def _entries(text: str) -> list[tuple[str, int, bool]]:
    """(canonical text, point, whether an IPv6 host half is set) for each address in a field."""
    if entry := _entry(text):
        return [entry]
    if len(text) > limits.ADDRESS_CHARS:
        return []
    entries = []
    for part in _SEPARATORS.split(text):
        if wrapped := _PORT_OR_ZONE.fullmatch(part):
            part = wrapped[1] or wrapped[2] or wrapped[3]
        if entry := _entry(part) or _entry(_MASKED.sub("0", part)):
            entries.append(entry)
    return entries


def _entry(text: str) -> tuple[str, int, bool] | None:
    block = text.endswith("/64")  # our own canonical form
    try:
        packed = inet_pton(AF_INET6 if ":" in text else AF_INET, text[:-3] if block else text)
    except (OSError, ValueError):
        return None
    if len(packed) == 4 or packed.startswith(_MAPPED):
        return inet_ntop(AF_INET, packed[-4:]), int.from_bytes(packed[-4:]), False
    point = int.from_bytes(packed[:8])
    name = inet_ntop(AF_INET6, packed[:8] + bytes(8)) + "/64"
    return name, point if point >> 32 else 0, block or any(packed[8:])
