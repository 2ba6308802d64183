"""Commands that keep running, `demo`, `worker` and `serve`, and `topics`, which says what a worker needs."""

import shlex
from collections.abc import Coroutine
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import click

from geosim.streams.analysis.reports.output import json_lines, say
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.logs import describe, log, log_to_stderr
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option


@click.command()
@option("--devices", type=click.IntRange(1, 10_000_000), default=50_000, help="How many devices send requests.")
@option("--seeds", type=click.IntRange(1), default=1_000, help="How many of them are seeded.")
@option("--seconds", type=click.FloatRange(0), help="Play all the traffic in this time, and stop.")
@options.web
@option("--json", "as_json", is_flag=True, help="Print every update as JSON, and nothing else.")
def demo(devices: int, seeds: int, seconds: float | None, as_json: bool, **given: Any) -> None:
    """Watch generated traffic here and on the dashboard, until Ctrl-C. It needs no broker and keeps nothing."""
    from geosim.streams.ui.cli.demo import show

    any_port = click.get_current_context().get_parameter_source("web_port") == click.core.ParameterSource.DEFAULT
    shown = show(devices, seeds, seconds, from_options.address(given), any_port=any_port, as_json=as_json)
    _until_signalled(shown, given["log_format"])


@click.command()
@options.several(options.kafka, options.data, options.secret, options.window, options.inputs, options.web)
@option("--advertise", metavar="HOST:PORT", help="Where other workers reach this one.  [default: the web address]")
@option("--standbys", type=click.IntRange(0), default=1, help="Further copies of each shard, on other workers.")
@option("--households/--no-households", default=None, help="Keep every device's household.  [default: as the cluster]")
@option("--change-settings", is_flag=True, help="Make this worker's settings and limits the cluster's.")
@options.several(options.limits, options.wall)
def worker(standbys: int, households: bool | None, change_settings: bool, **given: Any) -> None:
    """Run one worker on Kafka. Start more with the same settings to scale."""
    options.require(given, "broker", "data")
    cluster, address = replace(from_options.cluster_options(given), households=households), from_options.address(given)
    from geosim.streams.runtime.tuning import tune_process
    from geosim.streams.ui.web.serve import serve_worker

    tune_process()
    work = serve_worker(cluster, given["data"], address, standbys=standbys, change_settings=change_settings)
    _until_signalled(work, given["log_format"])


@click.command()
@options.several(options.data, options.secret, options.web)
def serve(**given: Any) -> None:
    """Serve the web views on an embedded store."""
    options.require(given, "data")
    address = from_options.address(given)
    from geosim.streams.ui.web.serve import serve

    with closing(from_options.engine(given, create=False)) as engine:
        _until_signalled(serve(engine, address), given["log_format"])


@click.command()
@options.several(options.prefix, options.partitions, options.replication, options.window, options.inputs)
@option("--broker", metavar="HOST:PORT", default="localhost:9092", help="Only goes into the printed commands.")
@option("--sasl-username", default="geosim", help="The workers' Kafka user.")
@option("--households", is_flag=True, help="For workers that keep households.")
@options.as_json
def topics(as_json: bool, **given: Any) -> None:
    """Print the topics and ACLs that workers need, as commands for an administrator."""
    from geosim.streams.model.settings import parse_window
    from geosim.streams.runners.kafka.cluster import DEFAULT_WINDOW
    from geosim.streams.runners.kafka.topics import DEFAULT_PARTITIONS

    names = from_options.topics(given)
    window = parse_window(given["window"] or DEFAULT_WINDOW)
    wanted = names.wanted(given["partitions"] or DEFAULT_PARTITIONS, window, households=given["households"])
    acls = names.acls(wanted)
    copies = given["replication_factor"]
    if as_json:
        shared = {"replication_factor": copies} if copies else {}
        made = [{"name": one.name, "partitions": one.partitions, "config": one.config} | shared for one in wanted]
        json_lines([{"topics": made, "acls": [acl._asdict() for acl in acls]}])
        return
    server = ["--bootstrap-server", given["broker"]]
    for topic in wanted:
        configs = [part for name, value in topic.config.items() for part in ("--config", f"{name}={value}")]
        create = ["--create", "--topic", topic.name, "--partitions", str(topic.partitions)]
        create += ["--replication-factor", str(copies)] if copies else []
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


def _until_signalled(work: Coroutine[Any, Any, None], log_format: str) -> None:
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

    log_to_stderr(log_format)
    try:
        asyncio.run(run())
    except Exception as error:
        if log_format != "json":
            raise
        log.error("%s", error if isinstance(error, GeosimError) else describe(error))
        raise SystemExit(1) from None


COMMANDS = [demo, worker, serve, topics]
