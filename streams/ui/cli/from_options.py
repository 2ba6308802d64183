"""The objects that a command's options stand for."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from geosim.streams.model.limits import MOST_IDS
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.hooks import load_hook
from geosim.streams.ui.cli.options import Given, either, require

if TYPE_CHECKING:
    from geosim.streams.files.ids import IdList
    from geosim.streams.files.source import FileOptions
    from geosim.streams.model.wall_settings import WallSettings
    from geosim.streams.runners.embedded.engine import Engine
    from geosim.streams.runners.kafka.adapter.connection import Access
    from geosim.streams.runners.kafka.cluster import ClusterOptions
    from geosim.streams.runners.kafka.topics import Topics
    from geosim.streams.service.client import Client
    from geosim.streams.ui.web.server import Address

_WALL = (
    *("location", "cell_resolution", "location_bits", "tcf_vendor", "exclude_ranges", "sensitive_places"),
    *("exchanges", "since", "until", "timezone", "decoder", "envelope", "live_cities"),
)


def pairs(flag: str, values: Iterable[str]) -> dict[str, str]:
    found = {}
    for value in values:
        name, _, found[name] = value.partition("=")
        if not name:
            raise click.UsageError(f"{flag} needs a name before the equals sign.")
    return found


def client(given: Given, *, create: bool = False) -> "Client":
    if either(given, "data", "url") == "url":
        from geosim.streams.service.remote import Remote

        return Remote(given["url"], given["token"])
    from geosim.streams.runners.embedded.store import Store

    return Store(engine(given, create=create))


def engine(given: Given, *, create: bool) -> "Engine":
    from geosim.streams.runners.embedded.engine import Engine

    return Engine(
        given["data"],
        create=create,
        secret=given["secret"],
        window=given.get("window"),
        limits=given_limits(given),
    )


def file_options(given: Given) -> "FileOptions":
    from geosim.streams.files.source import FileOptions

    if any("=" not in column for column in given["columns"]):
        raise click.UsageError("--column takes FIELD=NAME, such as place=device_ip.")
    columns: dict[str, str] = {}
    for column in given["columns"]:
        [(field, name)] = pairs("--column", [column]).items()
        columns[field] = f"{columns[field]},{name}" if field in columns else name
    return FileOptions(
        columns=columns, envelope=given["envelope"] or None, time_format=given["time_format"], time=given["time"]
    )


def id_list(file: str, *, warn: bool = True) -> "IdList":
    """A command that reports the invalid lines itself needs no warning."""
    from geosim.streams.files.ids import read_ids
    from geosim.streams.wall.rules.typed_ids import looks_personal

    if not Path(file).exists() and looks_personal(Path(file).name):
        raise GeosimError("There is no such file, and its name looks like an id: give a file that lists the ids.")
    if not (listed := read_ids(file, most=MOST_IDS)).ids:
        raise GeosimError(f"{file} holds no usable device id; placeholders and rounded numbers (1.2E+15) are none.")
    if warn and (lines := listed.invalid_lines):
        click.echo(f"Invalid lines of {file} were left out: {len(lines):,}, the first being line {lines[0]}.", err=True)
    return listed


def wall_settings(given: Given) -> "WallSettings":
    from geosim.streams.wall import options

    return options.wall_settings(**{name: given[name] for name in _WALL if given[name] is not None})


def topics(given: Given) -> "Topics":
    from geosim.streams.runners.kafka.topics import Topics

    return Topics(given["prefix"], pairs("--input", given.get("inputs", ())))


def access(given: Given) -> "Access":
    from geosim.streams.runners.kafka.adapter.connection import Access
    from geosim.streams.runners.kafka.adapter.tls import Tls

    if given["sasl_username"]:
        require({"sasl-password": given["sasl_password"]}, "sasl-password")
    files = [given[f"tls_{name}"] for name in ("ca", "cert", "key", "key_password")]
    tls = Tls(*files) if given["tls"] or any(files) else None
    login = given["sasl_mechanism"], given["sasl_username"], given["sasl_password"]
    hook = given["sasl_token_hook"] and load_hook(given["sasl_token_hook"], "--sasl-token-hook", "token hook")
    return Access(given["broker"], *login, tls, given.get("replication_factor"), hook)


def cluster_options(given: Given) -> "ClusterOptions":
    from geosim.streams.runners.kafka.cluster import ClusterOptions
    from geosim.streams.wall.keys.hashing import Secret

    if given["secret"] is None:
        raise GeosimError(
            "A cluster needs a secret: set GEOSIM_SECRET to 64 hex digits, as from `openssl rand -hex 32`."
        )
    shared = given["partitions"], given["window"], given_limits(given)
    return ClusterOptions(access(given), topics(given), Secret(given["secret"]), wall_settings(given), *shared)


def address(given: Given) -> "Address":
    from geosim.streams.ui.web.server import Address

    return Address(given["web_host"], given["web_port"], given["token"], given.get("advertise"), given["read_token"])


def given_limits(given: Given) -> dict[str, int]:
    return {name.removeprefix("max_"): value for name, value in given.items() if name.startswith("max_") and value}
