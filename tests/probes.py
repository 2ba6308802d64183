"""Watches a cluster as its users do: how long queries fail, and how late updates come."""

import itertools
import json
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field

from confluent_kafka import OFFSET_END, Producer

import geosim
from tests.cluster import event, until
from tests.naive import key

SEEDS, TICK = 16, 0.25


@dataclass
class Observed:
    queries: int = 0
    failed_at: list = field(default_factory=list)
    latest_update: float = 0
    """The most seconds from a visit to the update that shows it."""

    @property
    def failing_seconds(self):
        return self.failed_at[-1] - self.failed_at[0] + TICK if self.failed_at else 0


@contextmanager
def probing(cluster, asked, topic="requests"):
    """Each tick, a new guest visits every seed's home, and the worker `asked` looks all the seeds up."""
    campaign = f"probe-{uuid.uuid4().hex[:8]}"
    seeds = [f"{campaign}-{number}" for number in range(SEEDS)]
    observed, done, sent_at = Observed(), threading.Event(), []
    shown = {f"{campaign}/{key(seed)}".encode(): 0 for seed in seeds}
    producer, consumer = Producer(cluster.settings), cluster.consumer("neighbours", OFFSET_END)
    cluster.publish(topic, [event(seed, f"home-{seed}") for seed in seeds])
    asked.client.seed(campaign, seeds, top=0, metric="count_w")

    def visit():
        for tick in itertools.count():
            sent_at.append(time.monotonic())
            for seed in seeds:
                producer.produce(cluster.topic(topic), json.dumps(event(f"{seed}-guest-{tick}", f"home-{seed}")))
            producer.poll(0)
            if done.wait(TICK):
                return

    def query():
        while not done.wait(TICK / 5):
            observed.queries += 1
            try:
                asked.client.neighbours_of(seeds, top=1)
            except geosim.UnavailableError:
                observed.failed_at.append(time.monotonic())

    def read_updates():
        while not all_shown.is_set():
            message = consumer.poll(0.1)
            if message and not message.error() and message.key() in shown and message.value():
                guests, before = len(json.loads(message.value())["neighbours"]), shown[message.key()]
                if guests > before:
                    observed.latest_update = max(observed.latest_update, time.monotonic() - sent_at[before])
                    shown[message.key()] = guests

    all_shown = threading.Event()
    threads = [threading.Thread(target=work, daemon=True) for work in (visit, query, read_updates)]
    for thread in threads:
        thread.start()
    try:
        until(lambda: min(shown.values()), "the first updates")
        observed.latest_update = 0
        yield observed
        done.set()
        threads[0].join()
        until(lambda: min(shown.values()) == len(sent_at), "an update for every visit")
    finally:
        done.set()
        all_shown.set()
        for thread in threads:
            thread.join()
        consumer.close()
    asked.client.delete(campaign)
