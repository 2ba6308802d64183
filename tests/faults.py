"""A seeded run of faults on three real brokers, under load, checked against the naive recomputation after each.

The tests run one of each fault that needs only one broker. The long form is `python -m tests.faults --faults 100`.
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

import geosim
from geosim.streams.analysis.traffic import Traffic
from tests.cluster import Cluster, command, sightings, until
from tests.household_checks import HouseholdCheck
from tests.naive import Network
from tests.replicated import CONTROLLER, ReplicatedKafka
from tests.rigged import POINTS, RIGGED

FAULTS = (
    "kill",
    *POINTS,
    "scale",
    "lost-disk",
    "trimmed",
    "all-disks-lost",
    "stall",
    "stop",
    "broker-restart",
    "broker-kill",
)
REPLICATED_FAULTS = ("leader-change", "broker-cut-off", "broker-freeze")
CAMPAIGNS = {"weighted": "count_w", "whole": "cosine_w", "union": "jaccard_w"}
BATCH, PAUSE = 100, 0.05


class FaultRun:
    def __init__(self, cluster, kafka, seed, env=None):
        self.cluster, self.kafka, self.chance = cluster, kafka, random.Random(seed)
        self.env = {"RIG_SMALL": "1", **(env or {})}
        self.traffic = Traffic(20_000, seed=seed, days=8, dirty=0.05)
        self.batches = itertools.cycle(self.traffic.batches(BATCH))
        self.sent, self.sightings, self.campaigns = 0, [], {}
        self.check_households = HouseholdCheck(cluster)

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
        self.check_households(self.some().client, self.sightings)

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
        return self.cluster.start("--partitions", 6, "--households", name=name, program=RIGGED, env=env)

    def running(self):
        return [worker for worker in self.cluster.workers if worker.alive]

    def some(self):
        return self.chance.choice(self.running())

    def kill(self):
        (worker := self.some()).stop(signal.SIGKILL)
        time.sleep(self.chance.choice([0, 8]))  # Within the session timeout, or past it.
        worker.start()

    def crash_at(self, point, worker=None):
        worker = worker or self.some()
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

    def trimmed(self):
        """A worker comes back to find the rows after its checkpoints gone."""
        worker = self.some()
        assert worker.stop() == 0
        self.cluster.wait_for_trim()
        restores = worker.log.read_text().count("from its snapshot")
        worker.start()
        until(lambda: worker.log.read_text().count("from its snapshot") > restores, "a restore")

    def all_disks_lost(self):
        """One of the workers also crashes while it reads a snapshot."""
        until(lambda: all(first for first, _ in self.cluster.offsets("rows")), "a trimmed row topic")
        workers = self.running()
        for worker in workers:
            worker.stop(signal.SIGKILL)
            shutil.rmtree(worker.data)
        for worker in workers:
            worker.data.with_suffix(".crash").write_text("mid-restore" if worker is workers[0] else "")
            worker.start()
        self.crash_at("mid-restore", workers[0])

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
        (broker := self.chance.choice([*self.kafka.brokers.values()])).stop()
        broker.start()
        self.kafka.heal()

    def broker_kill(self):
        (broker := self.chance.choice([*self.kafka.brokers.values()])).kill()
        broker.start()
        self.kafka.heal()

    def leader_change(self):
        """A broker hands over what it leads, and later takes it back."""
        (broker := self.kafka.brokers[self.some_node()]).stop()
        self.keep_working()
        broker.start()
        self.kafka.heal()

    def broker_cut_off(self):
        with self.kafka.cut_off(self.some_node()):
            self.keep_working()
        self.kafka.heal()

    def broker_freeze(self):
        with self.kafka.brokers[self.some_node()].frozen():
            self.keep_working()
        self.kafka.heal()

    def some_node(self):
        return self.chance.choice([node for node in self.kafka.brokers if node != CONTROLLER])

    def keep_working(self):
        """What is sent from now on must be counted while the broker is still away."""
        wanted = self.sent + 10 * BATCH
        until(lambda: self.some().client.status().read >= wanted, "the workers to go on without a broker")


def run(folder, faults, seed, brokers=3):
    with ReplicatedKafka(folder / "kafka", brokers) as kafka, Cluster(kafka.address, folder) as cluster:
        trial = FaultRun(cluster, kafka, seed)
        trial.begin()
        with geosim.Matcher(kafka.address, command("device-secret").stdout.strip(), prefix=cluster.prefix) as matcher:
            for number, fault in enumerate(faults, 1):
                started = time.monotonic()
                trial.suffer(fault)
                assert len(trial.running()) == 2, "A worker has exited."
                check_matcher(matcher, cluster)
                took = time.monotonic() - started
                print(f"{number:3} {fault:16} exact at {trial.sent:,} requests ({took:.0f} s)", flush=True)


def check_matcher(matcher, cluster):
    devices = {member["device"] for member in cluster.latest("audience").values() if member}
    until(lambda: len(matcher) == len(devices), "the matcher to have every member")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=FAULTS + REPLICATED_FAULTS, metavar="FAULT")
    options = parser.parse_args()
    chance, kinds = random.Random(options.seed), options.only or FAULTS + REPLICATED_FAULTS
    rounds = (chance.sample(kinds, len(kinds)) for _ in itertools.count())
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), itertools.islice(itertools.chain.from_iterable(rounds), options.faults), options.seed)
