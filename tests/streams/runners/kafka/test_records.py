"""A fetch as columns holds what aiokafka reads from it."""

import random
import struct

import google_crc32c
import numpy as np
import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder

from geosim.streams.runners.kafka.adapter.records import Batches
from geosim.streams.runners.kafka.adapter.wire import unpack
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading.compiled.batches import split

HEADERS = [[], [("trace", b"1")], [("exchange", None), ("Exchange", b"rtb\xff"), ("exchange", b"later")]]


def batch(rng, base, count, codec=0, attributes=0):
    builder = DefaultRecordBatchBuilder(2, codec, 0, -1, -1, -1, 1 << 30)
    for at in range(count):
        value = rng.choice([None, b"", b"a" * 300, rng.randbytes(5), b"z" * 70_000])
        builder.append(at, rng.randrange(2**41), rng.choice([None, b"key"]), value, rng.choice(HEADERS))
    data = bytearray(builder.build())
    data[22] |= attributes
    return sealed(data, base)


def sealed(data, base=0):
    struct.pack_into(">q", data, 0, base)
    struct.pack_into(">I", data, 17, google_crc32c.value(bytes(data[21:])))
    return bytes(data)


def columns(batches):
    return [
        row
        for values, offset, time, sender in batches.columns()
        for row in zip(offset.tolist(), time.tolist(), values.encoded(), sender.each(str, object), strict=True)
    ]


@pytest.mark.parametrize("codecs", [[0], [1, 2, 3, 4], [0, 3]])
@pytest.mark.parametrize("position", [0, 7])
def test_columns_equal_the_records(codecs, position):
    rng = random.Random(position)
    data = b"".join(batch(rng, 40 * at, 40, codecs[at % len(codecs)], 8 * (at == 2)) for at in range(12))
    batches, end, *_ = unpack(data, position, None)
    expected = [(one.offset, one.timestamp, one.value or b"", "rtb\ufffd" * (len(one.headers) > 1)) for one in batches]
    assert (end, len(expected)) == (480, 480 - position)
    assert columns(batches) == expected


@pytest.mark.parametrize("codec", [0, 1])
def test_the_format_before_record_batches(codec):
    builder = LegacyRecordBatchBuilder(1, codec, 1000)
    builder.append(0, 5, None, b"old" * 20)
    batches, end, *_ = unpack(bytes(builder.build()) + batch(random.Random(0), 1, 1), 0, None)
    assert (end, columns(batches)[0]) == (2, (0, 5, b"old" * 20, ""))


def test_a_batch_that_was_damaged_before_its_checksum_is_refused_or_read_within_its_bounds():
    rng, refused = random.Random(1), 0
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1000)
    for at in range(3):
        builder.append(at, at, b"k", b"value", HEADERS[at])
    whole = builder.build()
    for _ in range(3_000):
        data = bytearray(whole)
        at = rng.randrange(57, len(data) - 9)
        size = rng.choice([1, 1, 9])
        data[at : at + size] = rng.choice([rng.randbytes(size), b"\xfe" * size])
        try:
            assert all(value in data for _, _, value, _ in columns(unpack(sealed(data), 0, None)[0]))
        except GeosimError:
            refused += 1
    assert 1_000 < refused < 3_000


@pytest.mark.parametrize(
    ("start", "end", "count", "rows"),
    [(0, 7, 1, 0), (0, 700, 1, 1), (-7, 0, 1, 1), (7, 0, 0, 1), (0, 0, -1, 1), (0, 7, 2, 2)],
)
def test_the_compiled_code_trusts_no_length(start, end, count, rows):
    empty_record = np.array([12, 0, 0, 0, 1, 1, 0], np.uint8)

    def split_with(start, end, count, rows):
        return split(empty_record, np.array([start]), np.array([end]), np.array([count]), np.zeros((6, rows), np.int64))

    assert split_with(0, 7, 1, 1)
    assert not split_with(start, end, count, rows)


@pytest.mark.parametrize(("size", "count"), [(55, 1), (61, 5), (68, -1), (68, 2**31 - 1)])
def test_a_batch_whose_count_does_not_fit_its_length_is_refused(size, count):
    data = np.frombuffer(bytes(61) + bytes([12, 0, 0, 0, 1, 1, 0]), np.uint8)
    with pytest.raises(GeosimError, match="record batch that cannot be read"):
        columns(Batches(data, [(0, 68, 0, 0, 0, 1), (0, size, 0, 1, 0, count)]))


@pytest.mark.parametrize("length", [-(2**31), -12, 0, 9, 48])
def test_a_batch_that_is_shorter_than_its_header_is_refused(length):
    data = bytearray(batch(random.Random(0), 0, 3))
    struct.pack_into(">i", data, 8, length)
    struct.pack_into(">I", data, 17, google_crc32c.value(bytes(data[21 : max(12 + length, 0)])))
    with pytest.raises(GeosimError, match="shorter than its header"):
        unpack(bytes(data), 0, None)
