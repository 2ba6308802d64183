"""Commands that keep running, `demo`, `worker` and `serve`, and `topics`, which says what a worker needs."""

import shlex
import time
from collections.abc import Coroutine
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from streams.cli import options
from streams.cli.options import option
from streams.cli.output import json_lines, say
from streams.cli.queries import show_status
from streams.logs import log_to_stderr

UPDATES_SHOWN = 2


@click.command()
@option("--devices", type=click.IntRange(1, 10_000_000), default=50_000, help="How many devices send requests.")
@option("--seeds", type=click.IntRange(1), default=200, help="How many of them are seeded.")
@option("--seconds", type=click.FloatRange(0), default=15, help="How long to spread the traffic over.")
@option("--json", "as_json", is_flag=True, help="Print every update as JSON, and nothing else.")
def demo(devices: int, seeds: int, seconds: float, as_json: bool) -> None:
    """Watch neighbour updates come from generated traffic. It needs no broker and keeps nothing."""
    from streams.demo import STEPS, play
    from streams.embedded import Engine
    from streams.store import Store

    with TemporaryDirectory() as folder, closing(Engine(Path(folder), window="10d")) as engine:
        if not as_json:
            say(f"Nine days of bid requests from {devices:,} generated devices. Some of the seeds' updates:")
        started, total = time.monotonic(), 0
        for number, step in enumerate(play(engine, devices, seeds)):
            total += len(step.updates)
            if as_json:
                json_lines(step.updates)
            else:
                when = f"{datetime.fromtimestamp(step.traffic_ms / 1000, UTC):%b %d %H:%M}"
                for update in [update for update in step.updates if update.neighbours][:UPDATES_SHOWN]:
                    best = "  ".join(f"{one.device} {one.strength:5.2f}" for one in update.neighbours[:2])
                    more = f"  and {len(update.neighbours) - 2} more" if len(update.neighbours) > 2 else ""
                    say(f"{when}  seed {update.seed} -> {best}{more}")
            click.get_text_stream("stdout").flush()
            time.sleep(max(0, started + seconds * number / STEPS - time.monotonic()))
        if not as_json:
            say(f"{total:,} updates in all. The store at the end:")
            show_status(Store(engine).status())


@click.command()
@options.several(options.kafka, options.data, options.secret, options.window, options.inputs, options.web)
@option("--advertise", metavar="HOST:PORT", help="Where other workers reach this one.  [default: the web address]")
@option("--change-settings", is_flag=True, help="Make this worker's wall settings and limits the cluster's.")
@options.several(options.limits, options.wall)
def worker(change_settings: bool, **given: Any) -> None:
    """Run one worker on Kafka. Start more with the same settings to scale."""
    options.require(given, "broker", "data")
    member, address = options.membership(given), options.address(given)
    from streams.kafka.worker import run

    _until_signalled(run(member, given["data"], address, change_settings=change_settings))


@click.command()
@options.several(options.data, options.secret, options.web)
def serve(**given: Any) -> None:
    """Serve the web views on an embedded store."""
    options.require(given, "data")
    address = options.address(given)
    from streams.web.serve import serve

    with closing(options.engine(given, create=False)) as engine:
        _until_signalled(serve(engine, address))


@click.command()
@options.several(options.prefix, options.partitions, options.window, options.inputs)
@option("--broker", metavar="HOST:PORT", default="localhost:9092", help="Only goes into the printed commands.")
@option("--sasl-username", default="geosim", help="The workers' Kafka user.")
@options.as_json
def topics(as_json: bool, **given: Any) -> None:
    """Print the topics and ACLs that workers need, as commands for an administrator."""
    from streams.kafka.cluster import DEFAULT_WINDOW
    from streams.kafka.topics import DEFAULT_PARTITIONS
    from streams.settings import parse_window

    names = options.topics(given)
    wanted = names.wanted(given["partitions"] or DEFAULT_PARTITIONS, parse_window(given["window"] or DEFAULT_WINDOW))
    acls = names.acls(wanted)
    if as_json:
        made = [{"name": topic.name, "partitions": topic.partitions, "config": topic.config} for topic in wanted]
        json_lines([{"topics": made, "acls": [acl._asdict() for acl in acls]}])
        return
    server = ["--bootstrap-server", given["broker"]]
    for topic in wanted:
        configs = [part for name, value in topic.config.items() for part in ("--config", f"{name}={value}")]
        create = ["--create", "--topic", topic.name, "--partitions", str(topic.partitions)]
        say(shlex.join(["kafka-topics.sh", *server, *create, *configs]))
    for acl in acls:
        allow = [
            "--add",
            "--allow-principal",
            f"User:{given['sasl_username']}",
            f"--{acl.resource}",
            acl.name,
        ]
        operations = [part for operation in acl.operations for part in ("--operation", operation)]
        say(shlex.join(["kafka-acls.sh", *server, *allow, *operations]))


def _until_signalled(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM and SIGINT cancel the work, which then stops cleanly."""
    import asyncio
    import signal

    async def run() -> None:
        task = asyncio.create_task(work)

        def stop() -> None:
            if not task.cancelling():
                task.cancel()

        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await task

    log_to_stderr()
    asyncio.run(run())


COMMANDS = [demo, worker, serve, topics]
