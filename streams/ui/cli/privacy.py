"""Commands for a person's rights and for the secret."""

from typing import Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, table, time_text
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option

DEVICES_SHOWN = 20


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID...]")
@option("--file", help="A list of ids; - for standard input.")
@options.several(options.as_given, options.target, options.as_json)
def forget(ids: tuple[str, ...], file: str | None, as_given: bool, as_json: bool, **given: Any) -> None:
    """Erase devices for good: what is held, and whatever comes later."""
    if file is not None:
        listed = from_options.id_list(file, warn=False)
        if listed.invalid_lines:
            raise GeosimError(
                f"Line {listed.invalid_lines[0]} of {file} is no usable device id, so nothing was erased."
            )
        ids = (*ids, *listed.ids)
    if not ids:
        raise click.UsageError("Give the ids to forget, or a --file of them.")
    with from_options.client(given) as client:
        receipt = client.forget(ids, as_given=as_given)
    if as_json:
        json_lines([receipt])
        return
    if len(receipt.devices) <= DEVICES_SHOWN:
        held = {True: "found", False: "not found", None: "unknown"}
        table(((n, one.device, held[one.found]) for n, one in enumerate(receipt.devices, 1)), ["#", "device", "held"])
    else:
        say(f"With over {DEVICES_SHOWN} ids, only --json lists each.")
    for note in receipt.notes:
        say(note)


@click.command()
@click.argument("device", metavar="ID")
@options.several(options.as_given, options.target, options.as_json)
def export(device: str, as_given: bool, as_json: bool, **given: Any) -> None:
    """Show everything held about one device, for an access request."""
    with from_options.client(given) as client:
        held = client.export(device, as_given=as_given)
    if as_json:
        json_lines([held])
        return
    roles = {
        "seed of": held.seed_of,
        "in the audience of": held.member_of,
        "excluded from": held.excluded_from,
        "in the holdout of": held.in_holdout_of,
    }
    campaigns = ((role, ", ".join(names)) for role, names in roles.items())
    refusal = [] if held.last_refusal is None else [("last opted out (UTC)", time_text(held.last_refusal))]
    table([("device", held.device), ("forgotten", held.forgotten), *refusal, *campaigns])
    lists = {"location": held.locations, "publisher": held.publishers, "city": held.cities, "kind": held.kinds}
    for title, visits in lists.items():
        if visits:
            say()
            rows = ((visit.device, visit.at, time_text(visit.start), visit.count) for visit in visits)
            table(rows, ["key", title, "two hours from (UTC)", "count"])


@click.command()
@option("--old-data", type=options.PATH, metavar="DIR", help="The store that was made with the old secret.")
@option("--old-url", help="Or any worker of that cluster.")
@option("--old-secret", required=True, metavar="HEX", help="Prefer GEOSIM_OLD_SECRET.")
@option("--old-token", help="[default: the token]")
@options.target
@options.as_json
def inherit_erasures(as_json: bool, **given: Any) -> None:
    """Carry what was forgotten over to a store or cluster with a new secret."""
    options.require(given, "secret")
    source = options.either(given, "old_data", "old_url")
    old = {
        "data": None,
        "url": None,
        source.removeprefix("old_"): given[source],
        "secret": given["old_secret"],
    }
    with (
        from_options.client(old | {"token": given["old_token"] or given["token"]}) as before,
        from_options.client(given, create=True) as after,
    ):
        count = after.inherit_erasures(before, old_secret=given["old_secret"], new_secret=given["secret"])
    if as_json:
        json_lines([{"inherited": count}])
    else:
        say(f"{count:,} erased keys were carried over.")


@click.command()
@options.secret
def device_secret(**given: Any) -> None:
    """Print the sub-secret that a bidder's matcher needs. It makes device keys and nothing else."""
    from geosim.streams.wall.keys.hashing import Secret

    options.require(given, "secret")
    say(Secret(given["secret"]).device_secret.hex())


COMMANDS = [forget, export, inherit_erasures, device_secret]
