"""Workers as processes on a real broker, driven as users drive them: a plain Kafka client, commands and HTTP."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
import uuid
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

import geosim
from tests.broker import free_port
from tests.naive import SECRET, key

GEOSIM = [str(Path(sys.executable).with_name("geosim"))]
PATIENCE = 120


def environment(**more):
    """With none of the caller's settings, and with bytecode cached as it is for users."""
    dropped = "GEOSIM_", "PYTHONDONTWRITEBYTECODE"
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)} | more


def command(*arguments, secret=SECRET, check=True, **options):
    env = environment(**({"GEOSIM_SECRET": secret} if secret else {}))
    done = subprocess.run([*GEOSIM, *map(str, arguments)], env=env, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    assert "fault in geosim" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def refusal(*arguments, **options):
    """The one sentence that a command fails with."""
    done = command(*arguments, check=False, timeout=PATIENCE, **options)
    assert done.returncode != 0
    return done.stderr.splitlines()[-1]


def answer(*arguments, **options):
    return [json.loads(line) for line in command(*arguments, "--json", **options).stdout.splitlines()]


def until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(geosim.UnavailableError):
            if result := condition():
                return result
        time.sleep(0.1)
    raise AssertionError(f"Waited in vain for {what}.")


class Held(NamedTuple):
    owned: set
    held: set
    recovering: set


class Worker:
    def __init__(self, cluster, name, arguments, program, env):
        self.port, self.data, self.log = free_port(), cluster.folder / name, cluster.folder / f"{name}.log"
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = geosim.connect(self.url, token=env.get("GEOSIM_TOKEN"))
        self._token = env.get("GEOSIM_TOKEN")
        self._command = [*program, *map(str, cluster.worker_arguments(name, *arguments, port=self.port))]
        self._env = environment(GEOSIM_SECRET=SECRET) | env
        self.start()

    def start(self, **env):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, env=self._env | env, stdout=log, stderr=log)

    @property
    def alive(self):
        return self.process.poll() is None

    def get(self, path):
        request = urllib.request.Request(
            self.url + path, headers={"Authorization": f"Bearer {self._token}"} if self._token else {}
        )
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE) as response:
                return response.read().decode()
        except OSError as error:
            raise geosim.UnavailableError(str(error)) from None

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)


class Cluster:
    def __init__(self, broker, folder, client_settings=None):
        self.broker, self.folder, self.prefix = broker, Path(folder), f"t{uuid.uuid4().hex[:8]}"
        self.settings = {"bootstrap.servers": broker, "log_level": 0, **(client_settings or {})}
        self.admin = AdminClient(self.settings)
        self.workers = []

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def create(self, name, partitions=1, **config):
        topic = NewTopic(self.topic(name), partitions, config={k.replace("_", "."): v for k, v in config.items()})
        self.admin.create_topics([topic])[topic.topic].result()

    def delete(self, name):
        self.admin.delete_topics([self.topic(name)])[self.topic(name)].result()
        until(lambda: self.topic(name) not in self.admin.list_topics(timeout=30).topics, "the topic to go")

    def worker_arguments(self, name, *arguments, port=None):
        place = ["--data", self.folder / name, "--web-port", port or free_port()]
        return ["worker", "--broker", self.broker, "--prefix", self.prefix, *place, *arguments]

    def start(self, *arguments, name=None, program=GEOSIM, env=None):
        self.workers.append(Worker(self, name or f"worker-{len(self.workers)}", arguments, program, env or {}))
        return self.workers[-1]

    def publish(self, name, values, partition=None, **settings):
        producer = Producer(self.settings | {"enable.idempotence": True, "queue.buffering.max.messages": 0} | settings)
        where = {} if partition is None else {"partition": partition}
        for value in values:
            data = json.dumps(value).encode() if isinstance(value, dict | list) else value
            producer.produce(self.topic(name), data, key=uuid.uuid4().bytes, **where)
        assert producer.flush(PATIENCE) == 0

    def seed(self, campaign, devices, active=True):
        self.publish("seeds", ({"campaign": campaign, "device_id": one, "active": active} for one in devices))

    def settled(self, worker=None):
        """The status, once the lag is 0."""

        def status():
            asked = worker or next((one for one in self.workers if one.alive), self.workers[-1])
            assert asked.alive, asked.log.read_text()
            found = asked.client.status()
            return found.lag == 0 and found

        return msgspec.to_builtins(until(status, "the lag to reach 0"))

    def placement(self):
        """Each worker's shards, by its address."""
        found = {}
        for one in json.loads(next(one for one in self.workers if one.alive).get("/api/overview"))["workers"]:
            copies = one["shards"] + one["standbys"]
            parts = one["shards"], copies, [copy for copy in copies if copy["recovering"]]
            found[one["worker"]] = Held(*({copy["shard"] for copy in part} for part in parts))
        return found

    def shared_among(self, count):
        """Waits until that many workers have caught up and own equal shares."""

        def shared():
            lines = [re.findall(r"one of (\d+) workers", one.log.read_text())[-1:] for one in self.workers if one.alive]
            if lines != [[str(count)]] * count:
                return False
            placement = self.placement().values()
            owned = [len(one.owned) for one in placement]
            copies = Counter(shard for one in placement for shard in one.held)
            # While a worker is awaited, some shards have one copy, and so no choice of owner.
            is_even = max(owned) - min(owned) <= 1 or {*copies.values()} == {1, 2}
            is_whole = len(owned) == count and sum(owned) == len(copies) and max(copies.values()) <= 2
            return is_whole and is_even and not any(one.recovering for one in placement)

        until(shared, f"{count} workers to share the partitions")

    def consumer(self, name, offset=OFFSET_BEGINNING):
        consumer = Consumer(self.settings | {"group.id": uuid.uuid4().hex, "enable.partition.eof": True})
        partitions = consumer.list_topics(self.topic(name), 30).topics[self.topic(name)].partitions
        consumer.assign([TopicPartition(self.topic(name), number, offset) for number in partitions])
        return consumer

    def offsets(self, name):
        """Each partition's first offset and its end."""
        with closing(self.consumer(name)) as consumer:
            return [consumer.get_watermark_offsets(place, PATIENCE) for place in consumer.assignment()]

    def wait_for_trim(self):
        """Until all that is in the row topic now has been trimmed away."""
        ends = [end for _, end in self.offsets("rows")]
        until(lambda: all(first >= end for (first, _), end in zip(self.offsets("rows"), ends, strict=True)), "a trim")

    def records(self, name):
        """Every key and value in a topic, in each partition's order."""
        consumer = self.consumer(name)
        unread = {place.partition for place in consumer.assignment()}
        found = []
        while unread:
            message = consumer.poll(PATIENCE)
            if message.error():
                unread.discard(message.partition())
            else:
                found.append((message.key(), message.value()))
        consumer.close()
        return found

    def latest(self, name):
        """A compacted topic as its readers see it. A tombstone is None."""
        return {name.decode(): value and json.loads(value) for name, value in self.records(name)}

    def check_updates(self, truth, campaigns):
        """`campaigns` has each one's seeds, and then any metric, timing and top."""
        published = {name: update for name, update in self.latest("neighbours").items() if update}
        seeds = {f"{name}/{key(seed)}": (seed, *query) for name, (some, *query) in campaigns.items() for seed in some}
        assert published.keys() == seeds.keys()
        for name, asked in seeds.items():
            truth.check(published[name], *asked, tolerance=0.01)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
            if failure or "fault in geosim" in worker.log.read_text():
                print(f"--- {worker.log.name}\n{worker.log.read_text()[-3000:]}")
        assert not any("fault in geosim" in worker.log.read_text() for worker in self.workers)


def sightings(batch):
    """A batch of generated traffic as `naive.Network` takes it."""
    events = zip(batch.device, batch.ip, batch.ts, batch.clean, strict=True)
    return [(device, ip, ts // 7_200_000, 1) for device, ip, ts, clean in events if clean]


def event(device, place, **more):
    return {"device_id": device, "place": place, **more}
