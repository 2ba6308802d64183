"""Options that several commands share, and the objects that they stand for."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from streams.environment import read_secret
from streams.errors import GeosimError

if TYPE_CHECKING:
    from streams.api.client import Client
    from streams.embedded.engine import Engine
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


def secret_option(flag: str, **details: Any) -> Callable[[F], F]:
    """An option and its twin FLAG-file. As everywhere, the command line beats the environment."""
    name = flag[2:].replace("-", "_")

    def keep(context: click.Context, _: click.Parameter, path: Path | None) -> None:
        context.meta[flag] = path

    def choose(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
        given = {name: value, f"{name}_file": (path := context.meta[flag])}
        return read_secret(path) if path and either(given, name, f"{name}_file") != name else value

    from_file = {"is_eager": True, "expose_value": False, "callback": keep, "help": "The same, from a file."}
    return several(option(flag, callback=choose, **details), option(f"{flag}-file", type=PATH, **from_file))


as_json = option("--json", "as_json", is_flag=True, help="Print JSON alone.")
data = option("--data", type=PATH, metavar="DIR", help="The data folder.")
secret = secret_option("--secret", metavar="HEX", help="64 hex digits. Prefer GEOSIM_SECRET: others see arguments.")
token = secret_option("--token", help="The web token. Prefer GEOSIM_TOKEN.")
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
replication = option(
    "--replication-factor", type=click.IntRange(1, 32767), help="Of new topics.  [default: the broker's]"
)
kafka = several(
    option("--broker", metavar="HOST:PORT", help="Kafka brokers, with commas between."),
    prefix,
    partitions,
    option("--sasl-mechanism", type=click.Choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]), default="PLAIN"),
    option("--sasl-username"),
    secret_option("--sasl-password", help="Prefer GEOSIM_SASL_PASSWORD."),
    option("--tls", is_flag=True, help="Reach the brokers over TLS. Each of the next options implies it."),
    option("--tls-ca", type=PATH, help="The authorities to trust, as PEM.  [default: the system's]"),
    option("--tls-cert", type=PATH, help="This client's certificate, as PEM, for mutual TLS."),
    option("--tls-key", type=PATH, help="Its key, if that is in another file."),
    secret_option("--tls-key-password", help="Prefer GEOSIM_TLS_KEY_PASSWORD."),
    replication,
)
web = several(
    option("--web-host", default="127.0.0.1", help="Any but a loopback address needs a token."),
    option("--web-port", type=click.IntRange(1, 65535), default=6066),
    token,
    secret_option("--read-token", help="A second token, which sees totals only. Prefer GEOSIM_READ_TOKEN."),
    option("--log-format", type=click.Choice(["text", "json"]), default="text"),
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
        from streams.api.remote import Remote

        return Remote(given["url"], given["token"])
    from streams.embedded.store import Store

    return Store(engine(given, create=create))


def engine(given: Given, *, create: bool) -> "Engine":
    from streams.embedded.engine import Engine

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
    from streams.kafka.adapter.tls import Tls
    from streams.kafka.cluster import Membership
    from streams.wall.keys import Secret

    if given["secret"] is None:
        raise GeosimError(
            "A cluster needs a secret: set GEOSIM_SECRET to 64 hex digits, as from `openssl rand -hex 32`."
        )
    if given["sasl_username"]:
        require({"sasl-password": given["sasl_password"]}, "sasl-password")
    files = [given[f"tls_{name}"] for name in ("ca", "cert", "key", "key_password")]
    tls = Tls(*files) if given["tls"] or any(files) else None
    login = given["sasl_mechanism"], given["sasl_username"], given["sasl_password"]
    access = Access(given["broker"], *login, tls, given["replication_factor"])
    shared = given["partitions"], given["window"], given_limits(given)
    return Membership(access, topics(given), Secret(given["secret"]), wall_settings(given), *shared)


def address(given: Given) -> "Address":
    from streams.web.server import Address

    return Address(given["web_host"], given["web_port"], given["token"], given.get("advertise"), given["read_token"])


def given_limits(given: Given) -> dict[str, int]:
    return {name.removeprefix("max_"): value for name, value in given.items() if name.startswith("max_") and value}
