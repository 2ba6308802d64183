"""The demo in the terminal, with its dashboard."""

import asyncio
import socket
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from geosim.streams.analysis.reports.output import json_lines, say
from geosim.streams.runners.embedded.demo import Demo, Step
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.ui.cli.queries import show_status
from geosim.streams.ui.web.serve import serving
from geosim.streams.ui.web.server import Address

TRAFFIC_SECONDS = 20 * 60
UPDATES_SHOWN = 2
REMINDER_STEPS = 10


async def show(
    devices: int, seeds: int, seconds: float | None, address: Address, *, any_port: bool, as_json: bool
) -> None:
    """With `seconds` it ends with the traffic. Otherwise it serves until it is cancelled."""
    if any_port and (port := _free_port(address)) != address.port:
        say(f"Port {address.port} is taken, so the dashboard uses {port}.", err=as_json)
        address = replace(address, port=port)
    reminder = f"Dashboard: {address.url}  (Ctrl-C stops the demo)"
    with TemporaryDirectory() as folder, closing(Engine(Path(folder), window="10d")) as engine:
        demo, steps, total = Demo(engine, devices, seeds), 0, 0
        async with serving(engine, address, demo.customers()) as lock:
            say(reminder, err=as_json)
            say(f"Nine days of bid requests from {devices:,} generated devices. The seeds' updates:", err=as_json)
            sys.stdout.flush()
            async for step in demo.play(TRAFFIC_SECONDS if seconds is None else seconds, lock):
                steps, total = steps + 1, total + len(step.updates)
                if as_json:
                    json_lines(step.updates)
                else:
                    _print(step)
                    if seconds is None and steps % REMINDER_STEPS == 0:
                        say(reminder)
                sys.stdout.flush()
            if not as_json:
                say(f"{total:,} updates in all. The store at the end:")
                async with lock:
                    show_status(await engine.status())
            if seconds is None:
                say(f"The traffic has ended. {reminder}", err=as_json)
                sys.stdout.flush()
                await asyncio.Event().wait()


def _print(step: Step) -> None:
    when = f"{datetime.fromtimestamp(step.traffic_ms / 1000, UTC):%b %d %H:%M}"
    for update in [update for update in step.updates if update.neighbours][:UPDATES_SHOWN]:
        best = "  ".join(f"{one.device} {one.strength:5.2f}" for one in update.neighbours[:2])
        more = f"  and {len(update.neighbours) - 2} more" if len(update.neighbours) > 2 else ""
        say(f"{when}  seed {update.seed} -> {best}{more}")


def _free_port(address: Address) -> int:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        probe = socket.create_server((address.host, address.port), family=family)
    except OSError:
        probe = socket.create_server((address.host, 0), family=family)
    with probe:
        return int(probe.getsockname()[1])
