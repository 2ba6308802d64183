"""A seeded run of faults on a real broker, under load, checked against the naive recomputation after each.

The tests run one of each fault. The long form is `python -m tests.faults --faults 100`.
"""

import argparse
import itertools
import random
import shutil
import signal
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import Producer

from geosim.streams.analysis.traffic import Traffic
from tests.broker import Broker
from tests.cluster import Cluster, sightings, until
from tests.naive import Network
from tests.rigged import POINTS, RIGGED

FAULTS = ("kill", *POINTS, "scale", "lost-disk", "stall", "stop", "broker-restart", "broker-kill")
CAMPAIGNS = {"weighted": "count_w", "whole": "cosine_w", "union": "jaccard_w"}
BATCH, PAUSE = 100, 0.05


class FaultRun:
    def __init__(self, cluster, broker, seed, env=None):
        self.cluster, self.broker, self.chance = cluster, broker, random.Random(seed)
        self.env = {"RIG_SMALL": "1", **(env or {})}
        self.traffic = Traffic(20_000, seed=seed, days=8, dirty=0.05)
        self.batches = itertools.cycle(self.traffic.batches(BATCH))
        self.sent, self.sightings, self.campaigns = 0, [], {}

    def begin(self):
        self.cluster.create("requests", 6)
        for _ in range(2):
            self.add_worker()
        self.cluster.shared_among(2)
        seeds = self.traffic.device_ids(180)
        for number, (name, metric) in enumerate(CAMPAIGNS.items()):
            self.campaigns[name] = [seeds[number::3], metric]
            until(
                lambda name=name: self.some().client.seed(name, self.campaigns[name][0], metric=CAMPAIGNS[name]),
                "seeding",
            )

    def suffer(self, fault):
        with self.load():
            time.sleep(self.chance.uniform(0.3, 1.5))
            self.cluster.seed("weighted", [device := self.chance.choice(self.sightings or [["unseen"]])[0]])
            self.campaigns["weighted"][0].append(device)
            if fault in POINTS:
                self.crash_at(fault)
            else:
                getattr(self, fault.replace("-", "_"))()
            time.sleep(self.chance.uniform(0.3, 1.5))
        self.check()

    def check(self):
        for worker in self.running():
            status = self.cluster.settled(worker)
        truth = Network(self.sightings)
        counted = status["read"], status["accepted"], status["notices"]
        assert counted == (self.sent, len(self.sightings), []), f"Sent {self.sent:,}, but counted {counted}."
        assert {name: status[name] for name in truth.totals} == truth.totals
        self.cluster.check_updates(truth, self.campaigns)
        members = {}
        for name, update in (lists := self.cluster.latest("neighbours")).items():
            for one in update["neighbours"]:
                member = f"{name.split('/')[0]}/{one['device']}"
                if member not in lists:  # A seed is no member.
                    members[member] = max(members.get(member, 0), one["strength"])
        assert {name: one["strength"] for name, one in self.cluster.latest("audience").items() if one} == members

    @contextmanager
    def load(self):
        producer, done = Producer(self.cluster.settings | {"enable.idempotence": True}), threading.Event()

        def publish():
            while not done.wait(PAUSE):
                batch = next(self.batches)
                for number, request in enumerate(batch.requests()):
                    producer.produce(self.cluster.topic("requests"), request, partition=number % 6)
                producer.poll(0)
                self.sent += len(batch.ts)
                self.sightings += sightings(batch)

        publisher = threading.Thread(target=publish)
        publisher.start()
        try:
            yield
        finally:
            done.set()
            publisher.join()
        assert producer.flush(120) == 0

    def add_worker(self):
        name = f"worker-{len(self.cluster.workers)}"
        env = self.env | {"RIG_CRASH": str(self.cluster.folder / f"{name}.crash")}
        return self.cluster.start("--partitions", 6, name=name, program=RIGGED, env=env)

    def running(self):
        return [worker for worker in self.cluster.workers if worker.alive]

    def some(self):
        return self.chance.choice(self.running())

    def kill(self):
        (worker := self.some()).stop(signal.SIGKILL)
        time.sleep(self.chance.choice([0, 8]))  # Within the session timeout, or past it.
        worker.start()

    def crash_at(self, point):
        worker = self.some()
        trigger = worker.data.with_suffix(".crash")
        trigger.write_text(point)
        assert worker.process.wait(120) == -signal.SIGKILL
        trigger.unlink()
        worker.start()

    def stop(self):
        worker = self.some()
        assert worker.stop() == 0
        worker.start()

    def lost_disk(self):
        (worker := self.some()).stop(signal.SIGKILL)
        shutil.rmtree(worker.data)
        worker.start()

    def scale(self):
        for count in 1, 3, 2:
            while len(self.running()) > count:
                assert self.some().stop() == 0
            while len(self.running()) < count:
                self.add_worker()
            self.cluster.shared_among(count)
            time.sleep(self.chance.uniform(0, 1))

    def stall(self):
        """The others take over and publish newer lists. Whatever the stalled one sends on waking must not stand."""
        worker = self.some()
        other = next(one for one in self.running() if one is not worker)
        worker.process.send_signal(signal.SIGSTOP)
        until(lambda: other.log.read_text().rstrip().endswith("one of 1 workers."), "a takeover")
        time.sleep(3)
        worker.process.send_signal(signal.SIGCONT)
        self.cluster.shared_among(2)

    def broker_restart(self):
        self.broker.stop()
        self.broker.start()

    def broker_kill(self):
        self.broker.kill()
        self.broker.start()


def run(folder, faults, seed):
    with Broker(folder / "kafka") as broker, Cluster(broker.address, folder) as cluster:
        trial = FaultRun(cluster, broker, seed)
        trial.begin()
        for number, fault in enumerate(faults, 1):
            started = time.monotonic()
            trial.suffer(fault)
            assert len(trial.running()) == 2, "A worker has exited."
            print(
                f"{number:3} {fault:16} exact at {trial.sent:,} requests ({time.monotonic() - started:.0f} s)",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    rounds = (chance.sample(FAULTS, len(FAULTS)) for _ in itertools.count())
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), itertools.islice(itertools.chain.from_iterable(rounds), options.faults), options.seed)
