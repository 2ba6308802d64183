"""How far a cluster's outputs are behind its inputs."""

from collections.abc import Mapping, Sequence

import msgspec

from geosim.streams.outputs.output import GraphVersion
from geosim.streams.runners.kafka.adapter.connection import Partition, Topic
from geosim.streams.runners.kafka.output_agent import Progress
from geosim.streams.runners.kafka.sources import source_name
from geosim.streams.runners.kafka.topics import Topics
from geosim.streams.store.shards import ShardReport


class Report(msgspec.Struct):
    """One worker, at one moment."""

    shards: dict[int, ShardReport]
    """Those that it owns and answers for."""
    standbys: dict[int, ShardReport]
    """Those that have caught up, and so may answer."""
    outputs: dict[str, Progress | None]
    """By name. It is None for one that has work to do."""
    control: int
    seeds: int | None
    """How far the seeds topic is in the control log, from the worker that reads it."""
    notices: list[str]


def best_copies(reports: Sequence[Report]) -> dict[int, ShardReport]:
    """Each shard once: as its owner reports it, or else a standby."""
    standbys = {number: shard for report in reports for number, shard in report.standbys.items()}
    return standbys | {number: shard for report in reports for number, shard in report.shards.items()}


def lag(topics: Topics, found: Mapping[str, Topic], ends: Mapping[Partition, int], reports: Sequence[Report]) -> int:
    """The input records that are not applied, and at least 1 until all that follows from them is done.

    The ends must have been taken before the reports, which must hold every shard.
    """
    shards = best_copies(reports)
    behind = 0
    for partition, end in ends.items():
        if partition.topic in topics.inputs:
            source = source_name(partition, found[partition.topic].id)
            behind += max(0, end - min(shard.marks.get(source, (0, 0))[0] for shard in shards.values()))
        elif partition.topic == topics.seeds:
            behind += max(0, end - max(report.seeds or 0 for report in reports))

    control = max(ends[Partition(topics.control, 0)], *(report.control for report in reports))
    stamps = [shards[number].census.stamp for number in sorted(shards)]

    def reached(positions: Mapping[int, int], topic: str) -> bool:
        return all(position >= ends[Partition(topic, number)] for number, position in positions.items())

    def written(name: str) -> dict[int, int]:
        progresses = filter(None, (report.outputs.get(name) for report in reports))
        return {number: offset for progress in progresses for number, offset in progress.outputs.items()}

    def is_current(graph: GraphVersion) -> bool:
        return graph.stamps == stamps and all(stamp and stamp.span == graph.span for stamp in stamps)

    def is_done(name: str, progress: Progress | None) -> bool:
        return (
            progress is not None
            and progress.control == control
            and (progress.graph is None or is_current(progress.graph))
            and (progress.follows is None or progress.inputs == written(progress.follows))
            and reached(progress.outputs, topics.of_output(name))
        )

    copies = [copy for report in reports for copy in (*report.shards.items(), *report.standbys.items())]
    all_applied = all(shard.is_up_to_date and reached({number: shard.offset}, topics.rows) for number, shard in copies)
    one_owner_each = sorted(number for report in reports for number in report.shards) == sorted(shards)
    outputs = (output for report in reports if report.shards for output in report.outputs.items())
    done = all_applied and one_owner_each and all(is_done(*output) for output in outputs)
    return max(behind, 0 if done else 1)
