"""Options that several commands share, and the objects that they stand for."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from streams.errors import GeosimError

if TYPE_CHECKING:
    from streams.client import Client
    from streams.embedded import Engine
    from streams.files.ids import IdList
    from streams.files.source import FileOptions
    from streams.kafka.cluster import Membership
    from streams.kafka.topics import Topics
    from streams.wall.settings import WallSettings
    from streams.web.server import Address

F = TypeVar("F", bound=Callable[..., Any])
Given = dict[str, Any]
PATH = click.Path(path_type=Path)


def option(flag: str, *name: str, **details: Any) -> Callable[[F], F]:
    return click.option(flag, *name, envvar="GEOSIM_" + flag.split("/")[0][2:].upper().replace("-", "_"), **details)


def several(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


as_json = option("--json", "as_json", is_flag=True, help="Print JSON alone.")
data = option("--data", type=PATH, metavar="DIR", help="The data folder.")
secret = option("--secret", metavar="HEX", help="64 hex digits. Prefer GEOSIM_SECRET: others can read a command line.")
token = option("--token", help="The web token. Prefer GEOSIM_TOKEN.")
target = several(data, option("--url", help="Any worker, or `geosim serve`, in place of --data."), secret, token)

window = option("--window", metavar="10d|all", help="How long sightings count. It is fixed once data is stored.")
partitions = option("--partitions", type=click.IntRange(1, 1024), help="Shards of a new cluster.  [default: 8]")
prefix = option("--prefix", default="geosim", help="Starts the names of the cluster's topics, and is its group.")
inputs = option(
    "--input",
    "inputs",
    multiple=True,
    metavar="TOPIC[=EXCHANGE]",
    help="Read this in place of PREFIX.requests.",
)
kafka = several(
    option("--broker", metavar="HOST:PORT", help="Kafka brokers, with commas between."),
    prefix,
    partitions,
    option("--sasl-mechanism", type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]), default="PLAIN"),
    option("--sasl-username"),
    option("--sasl-password", help="Prefer GEOSIM_SASL_PASSWORD."),
)
web = several(
    option("--web-host", default="127.0.0.1", help="Any but a loopback address needs a token."),
    option("--web-port", type=click.IntRange(1, 65535), default=6066),
    token,
)
limits = several(
    option(
        "--max-location-devices",
        type=click.IntRange(1),
        help="A location with more links nobody.  [default: 10000]",
    ),
    option(
        "--max-device-locations",
        type=click.IntRange(1),
        help="A device with more is not linked.  [default: 2000]",
    ),
    option("--max-slot-locations", type=click.IntRange(1), help="The same, within two hours.  [default: 200]"),
)
wall = several(
    option("--location", type=click.Choice(["ip", "cell"]), default="ip", help="What a request's location is."),
    option("--cell-resolution", type=int, help="H3 resolution of cells.  [default: 9]"),
    option("--location-bits", type=int, help="Hash locations many-to-one, into this many bits."),
    option("--tcf-vendor", type=int, help="Your TCF vendor id. Without it, nothing under GDPR is accepted."),
    option("--exclude-ranges", type=PATH, metavar="FILE", help="Address ranges to drop."),
    option("--sensitive-places", type=PATH, metavar="FILE", help="Places and circles to drop."),
    option("--allow-exchange", "exchanges", multiple=True, metavar="NAME", help="Accept only these exchanges."),
    option("--since", metavar="TIME", help="Drop events before this."),
    option("--until", metavar="TIME", help="Drop events from this on."),
    option("--timezone", help="Of times that name none.  [default: UTC]"),
    option("--decoder", metavar="MODULE:FUNCTION", help="Turns a Kafka record in another encoding into events."),
    option("--live-cities", is_flag=True, help="Keep each device's cities, for `geosim places`."),
)
reading = several(
    option("--column", "columns", multiple=True, metavar="FIELD=NAME", help="The column that holds a field."),
    option("--time-format", metavar="F", help="s, ms, us, ns, or strptime codes."),
    option("--time", metavar="TIME", help="The time of rows that have none."),
    wall,
)
targeted = option("--targeted", metavar="FILE", help="Ids that you reach already, which add no reach.")
_WALL = (
    *("location", "cell_resolution", "location_bits", "tcf_vendor", "exclude_ranges", "sensitive_places"),
    *("exchanges", "since", "until", "timezone", "decoder", "live_cities"),
)


def either(given: Given, first: str, second: str) -> str:
    """Which of two options that exclude each other is meant. One on the command line beats the environment."""
    present = [name for name in (first, second) if given[name] is not None]
    source = click.get_current_context().get_parameter_source
    chosen = [name for name in present if source(name) == click.core.ParameterSource.COMMANDLINE] or present
    if len(chosen) != 1:
        raise click.UsageError(f"Give either --{first} or --{second}.".replace("_", "-"))
    return chosen[0]


def require(given: Given, *names: str) -> None:
    for name in names:
        if given[name] is None:
            raise click.UsageError(f"Give --{name}.")


def pairs(flag: str, values: Iterable[str]) -> dict[str, str]:
    found = {}
    for value in values:
        name, _, found[name] = value.partition("=")
        if not name:
            raise click.UsageError(f"{flag} needs a name before the equals sign.")
    return found


def client(given: Given, *, create: bool = False) -> "Client":
    if either(given, "data", "url") == "url":
        from streams.remote import Remote

        return Remote(given["url"], given["token"])
    from streams.store import Store

    return Store(engine(given, create=create))


def engine(given: Given, *, create: bool) -> "Engine":
    from streams.embedded import Engine

    return Engine(
        given["data"],
        create=create,
        secret=given["secret"],
        window=given.get("window"),
        limits=given_limits(given),
    )


def file_options(given: Given) -> "FileOptions":
    from streams.files.source import FileOptions

    if any("=" not in column for column in given["columns"]):
        raise click.UsageError("--column takes FIELD=NAME, such as place=device_ip.")
    columns = pairs("--column", given["columns"])
    return FileOptions(columns=columns, time_format=given["time_format"], time=given["time"])


def id_list(file: str) -> "IdList":
    from streams.files.ids import read_ids

    if not (listed := read_ids(file)).ids:
        raise GeosimError(f"{file} holds no usable device id.")
    return listed


def wall_settings(given: Given) -> "WallSettings":
    from streams.wall.settings import WallSettings

    return WallSettings.from_options(**{name: given[name] for name in _WALL if given[name] is not None})


def topics(given: Given) -> "Topics":
    from streams.kafka.topics import Topics

    return Topics(given["prefix"], pairs("--input", given.get("inputs", ())))


def membership(given: Given) -> "Membership":
    from streams.kafka.adapter.connection import Access
    from streams.kafka.cluster import Membership
    from streams.wall.keys import Secret

    if given["secret"] is None:
        raise GeosimError(
            "A cluster needs a secret: set GEOSIM_SECRET to 64 hex digits, as from `openssl rand -hex 32`."
        )
    if given["sasl_username"]:
        require({"sasl-password": given["sasl_password"]}, "sasl-password")
    access = Access(given["broker"], given["sasl_mechanism"], given["sasl_username"], given["sasl_password"])
    shared = given["partitions"], given["window"], given_limits(given)
    return Membership(access, topics(given), Secret(given["secret"]), wall_settings(given), *shared)


def address(given: Given) -> "Address":
    from streams.web.server import Address

    return Address(given["web_host"], given["web_port"], given["token"], given.get("advertise"))


def given_limits(given: Given) -> dict[str, int]:
    return {name.removeprefix("max_"): value for name, value in given.items() if name.startswith("max_") and value}
