"""What the adapter assumes of aiokafka and Faust. These must pass before either is upgraded."""

import asyncio

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from confluent_kafka import Producer

from geosim.streams.runners.kafka.adapter.app import App
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Partition
from geosim.streams.runners.kafka.adapter.reader import Reader
from geosim.streams.runners.kafka.adapter.wire import unpack
from geosim.streams.runtime.errors import GeosimError
from tests.broker import free_port


def test_the_reader_gives_what_the_stock_consumer_gives_from_any_offset(cluster):
    cluster.create("mixed")
    topic = cluster.topic("mixed")
    producers = [
        Producer(cluster.settings | {"transactional.id": f"{topic}-{codec}", "compression.type": codec})
        for codec in ("none", "zstd")
    ]
    for producer in producers:
        producer.init_transactions()
    for turn in range(4):
        for producer in producers:  # Their transactions overlap.
            producer.begin_transaction()
            for number in range(5):
                producer.produce(topic, f"{turn}-{number}" if number else None, headers={"exchange": "x"})
            producer.flush()
        for number, producer in enumerate(producers):
            producer.abort_transaction() if turn >> number & 1 else producer.commit_transaction()
    cluster.publish("mixed", [b"last"])

    def facts(records):
        return [(one.offset, one.timestamp, one.value, list(one.headers)) for one in records]

    async def compare():
        access, stock = Access(cluster.broker), []
        async with AIOKafkaConsumer(bootstrap_servers=cluster.broker, isolation_level="read_committed") as consumer:
            consumer.assign([TopicPartition(topic, 0)])
            consumer.seek(TopicPartition(topic, 0), 0)
            while not stock or stock[-1].value != b"last":
                stock.append(await consumer.getone())
        assert len(stock) == 21
        async with Connection(access) as connection:
            ids = {topic: (await connection.describe([topic]))[topic].id}
        for start in range(stock[-1].offset + 1):
            async with Reader(access, {Partition(topic, 0): start}, ids) as reader:
                ours = []
                while reader.positions[Partition(topic, 0)] <= stock[-1].offset:
                    ours += [record for fetched in await reader.read() for record in fetched.records]
            assert facts(ours) == facts(one for one in stock if one.offset >= start)

    asyncio.run(compare())


def test_a_wrong_checksum_is_refused_and_a_cut_off_batch_left_for_later():
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1000)
    builder.append(0, 1, None, b"value", [])
    batch = bytes(builder.build())
    assert unpack(batch + batch[:-1], 0, None)[1] == 1
    with pytest.raises(GeosimError, match="checksum"):
        unpack(batch.replace(b"value", b"vague"), 0, None)
    with pytest.raises(GeosimError, match="shorter than its header"):
        unpack(batch[:8] + (-12).to_bytes(4, signed=True) + batch[12:], 0, None)


def test_unpacking_stops_where_the_leader_epoch_changes():
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1000)
    builder.append(0, 1, None, b"value", [])
    batch = bytes(builder.build())
    batches = [
        offset.to_bytes(8) + batch[8:12] + epoch.to_bytes(4) + batch[16:] for offset, epoch in enumerate([3, 3, 5])
    ]
    assert unpack(b"".join(batches), 0, None)[1:] == (2, 1, 3)


def test_an_agent_takes_batches_in_order_and_its_failure_is_raised():
    async def run():
        port, handled = free_port(), []
        app = App("contract", None, host="127.0.0.1", port=port, url=f"http://127.0.0.1:{port}")
        agent = app.add_agent("numbers")

        async def feed(hand):
            for number in range(10):
                await hand(number)

        async def handle(number):
            await asyncio.sleep(0.01)
            handled.append(1 / (3 - number) and number)

        await app.start()
        try:
            with pytest.raises(ZeroDivisionError):
                await asyncio.create_task(agent.run(feed, handle))
            await asyncio.sleep(0.1)
        finally:
            await app.stop()
        assert handled == [0, 1, 2]

    asyncio.run(run())


def test_a_batch_that_waits_during_a_rebalance_is_still_handled():
    async def run():
        app = App("test", None, host="127.0.0.1", port=free_port(), url="http://127.0.0.1")
        agent, handled, rebalanced = app.add_agent("numbers"), [], asyncio.Event()

        async def feed(submit):
            await submit(1)
            await submit(2)
            app.consumer_generation_id = 7  # As Faust's rebalance listener does.
            rebalanced.set()
            await (await submit(3)).wait()
            raise GeosimError("done")

        async def handle(number):
            await rebalanced.wait()
            handled.append(number)

        await app.start()
        try:
            with pytest.raises(GeosimError, match="done"):
                await agent.run(feed, handle)
        finally:
            await app.stop()
        return handled

    assert asyncio.run(run()) == [1, 2, 3]
