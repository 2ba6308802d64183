"""A plain Kafka client, for the tutorial. Any other will do.

python kafka_io.py BROKER publish TOPIC < FILE    a record for each line
python kafka_io.py BROKER show TOPIC              the first five records
"""

import asyncio
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def publish(broker: str, topic: str) -> None:
    async with AIOKafkaProducer(bootstrap_servers=broker) as producer:
        await asyncio.gather(*[await producer.send(topic, line) for line in sys.stdin.buffer])


async def show(broker: str, topic: str) -> None:
    async with AIOKafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer:
        for _ in range(5):
            record = await consumer.getone()
            print(record.key.decode(), record.value and record.value.decode())


if __name__ == "__main__":
    _, broker, action, topic = sys.argv
    asyncio.run({"publish": publish, "show": show}[action](broker, topic))
