"""One process's figures in Prometheus's text format. Sum them over the workers for the cluster's."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from geosim.streams.model.monitoring_answers import NO_KAFKA, Vitals
from geosim.streams.model.sightings import Verdict
from geosim.streams.runtime.clock import now_ms
from geosim.streams.runtime.stalls import Cause
from geosim.streams.service.node import Node

_SHARD_SUMS = {
    "devices": "Devices in the window, in this process's shards.",
    "locations": "Locations in the window, in this process's shards.",
    "edges": "Distinct pairs of device and location, in this process's shards.",
    "crowded_locations": "Locations with too many devices to link any.",
    "over_limit_devices": "Devices with too many locations to be linked.",
    "stored_rows": "Rows on disk.",
}


def text(node: Node, vitals: Vitals, *, ready: bool) -> str:
    class Figures(Collector):
        def collect(self) -> Iterator[Metric]:
            yield from _counters(vitals)
            yield from _gauges(node, vitals, ready)

    registry = CollectorRegistry()
    registry.register(Figures())
    ProcessCollector(registry=registry)
    return generate_latest(registry).decode()


def _counters(vitals: Vitals) -> Iterator[Metric]:
    events = CounterMetricFamily("geosim_events", "Events that the wall has judged.", labels=["exchange", "verdict"])
    # A series that starts at 0 lets rate() see its first events.
    for exchange, counts in {"": {}, **vitals.verdicts}.items():
        for verdict in Verdict:
            if verdict < Verdict.LATE:
                events.add_metric([exchange, verdict.label], counts.get(verdict.label, 0))
    yield events
    yield CounterMetricFamily("geosim_rows", "Rows applied to owned shards, replays too.", vitals.totals["aggregation"])
    yield CounterMetricFamily("geosim_updates", "Neighbour updates and tombstones published.", vitals.totals["scoring"])


def _gauges(node: Node, vitals: Vitals, ready: bool) -> Iterator[Metric]:
    lags = GaugeMetricFamily("geosim_input_lag_records", "Records not yet read.", labels=["topic", "partition"])
    for partition, lag in vitals.lags.items():
        lags.add_metric(partition.split("/"), lag)
    yield lags
    stalled = GaugeMetricFamily("geosim_stalled", "1 while work has waited on this for over 10 s.", labels=["cause"])
    for cause in get_args(Cause):
        stalled.add_metric([cause], cause in vitals.stalled)
    yield stalled

    shards, standbys, control, now = vitals.shards, vitals.standbys, node.control, now_ms()
    unsaved_ms = max((now - shard.saved_at for shard in shards if shard.unsaved_rows), default=0)
    seeds = sum(len(control.seeds(campaign)) for campaign in control.campaigns)
    figures = [
        ("ready", "1 once partitions are assigned and recovered.", ready),
        ("kafka_unreachable", "1 if Kafka did not answer during this scrape.", vitals.problem == NO_KAFKA),
        ("paused_partitions", "Input partitions that are paused, as all their records were malformed.", vitals.paused),
        ("partitions", "Shards in the whole cluster.", node.settings.partitions),
        ("shards", "Shards that this process owns.", len(shards)),
        ("recovering_shards", "Those of them that are being replayed.", sum(one.recovering for one in shards)),
        ("shard_lag_batches", "Batches that they have yet to apply.", sum(one.behind for one in shards)),
        ("standby_shards", "Copies that it holds of other workers' shards.", len(standbys)),
        ("recovering_standbys", "Those of them that have not caught up.", sum(one.recovering for one in standbys)),
        ("standby_lag_batches", "Batches that its standbys have yet to apply.", sum(one.behind for one in standbys)),
        ("disk_bytes", "The size of its shards and standbys.", sum(one.disk_bytes for one in shards + standbys)),
        ("checkpoint_age_seconds", "Of the oldest checkpoint that has rows after it.", unsaved_ms / 1000),
        ("seeds", "Listed seeds in the whole cluster.", seeds),
        ("forgotten_keys", "Erased keys in the whole cluster.", len(control.erasures.forgotten)),
        *((name, about, sum(getattr(one, name) for one in shards)) for name, about in _SHARD_SUMS.items()),
    ]
    if vitals.read_at:
        figures.append(("data_age_seconds", "Of the newest record read.", max(0, now - vitals.read_at) / 1000))
    for name, about, value in figures:
        yield GaugeMetricFamily(f"geosim_{name}", about, value)
