"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from geosim.streams.runtime.environment import read_secret

F = TypeVar("F", bound=Callable[..., Any])
Given = dict[str, Any]
PATH = click.Path(path_type=Path)
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")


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
broker = option("--broker", metavar="HOST:PORT", help="Kafka brokers, with commas between.")
login = several(
    option("--sasl-mechanism", type=click.Choice(_MECHANISMS), default="PLAIN"),
    option("--sasl-username"),
    secret_option("--sasl-password", help="Prefer GEOSIM_SASL_PASSWORD."),
    option("--sasl-token-hook", metavar="MODULE:FUNCTION", help="Gives a token for each login. Implies OAUTHBEARER."),
    option("--tls", is_flag=True, help="Reach the brokers over TLS. Each of the next options implies it."),
    option("--tls-ca", type=PATH, help="The authorities to trust, as PEM.  [default: the system's]"),
    option("--tls-cert", type=PATH, help="This client's certificate, as PEM, for mutual TLS."),
    option("--tls-key", type=PATH, help="Its key, if that is in another file."),
    secret_option("--tls-key-password", help="Prefer GEOSIM_TLS_KEY_PASSWORD."),
)
kafka = several(broker, prefix, partitions, login, replication)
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
    option("--envelope", metavar="KEY", help="The key that each event stands under, such as payload."),
    option("--live-cities", is_flag=True, help="Keep each device's cities, for `geosim places`."),
)
reading = several(
    option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        help="The column that holds a field: a name, a dotted name or a position. ignore=NAME dismisses one.",
    ),
    option("--time-format", metavar="F", help="s, ms, us, ns, or strptime codes."),
    option("--time", metavar="TIME", help="The time of rows that have none."),
    wall,
)
as_given = option("--as-given", is_flag=True, help="Take ids as they are spelt, even if they look like mistakes.")
targeted = option("--targeted", metavar="FILE", help="Ids that you reach already, which add no reach.")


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
