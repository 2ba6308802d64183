"""The `campaign` commands."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click
import msgspec

from geosim.streams.analysis.reports.output import json_lines, say, table
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.measuring import holdout, measure, show_holdout
from geosim.streams.ui.cli.options import option

if TYPE_CHECKING:
    from geosim.streams.model.plan import Plan

_SETTINGS = "preset", "metric", "timing", "top", "min_strength", "strict", "hops", "decay", "include_seeds", "expires"


@click.group(commands=[holdout, measure])
def campaign() -> None:
    """Keep lists of seed devices, whose neighbours are published as they change."""


@campaign.command()
@click.argument("name")
@click.argument("file", required=False)
@option("--publisher", "publishers", multiple=True, metavar="NAME", help="Seed everyone seen on this app or site.")
@option("--place", "places", multiple=True, metavar="ID|IP|LAT,LON", help="Seed everyone seen at this location.")
@option("--replace", is_flag=True, help="Drop the seeds and rules that this command does not give.")
@option("--preset", metavar="lookalikes|household", help="Wide, or strict.")
@option("--metric", help="One of those in docs/metrics.md.  [default: count_w]")
@option("--timing", metavar="any|2h|12h|day", help="[default: any]")
@option("--top", type=int, help="Neighbours a seed; 0 for all.  [default: 10]")
@option("--min-strength", type=float, help="Leave out weaker links.  [default: 0]")
@option("--strict/--no-strict", default=None, help="Drop a tie that crosses the cut.")
@option("--hops", type=int, help="2 adds neighbours' neighbours.  [default: 1]")
@option("--decay", type=float, help="What a second hop keeps of its weaker link.  [default: 0.5]")
@option("--include-seeds/--no-include-seeds", default=None, help="Make the seeds members of the audience too.")
@option("--kind", "kinds", multiple=True, metavar="phone|tablet|computer|tv|other|any", help="List only these kinds.")
@option("--expires", metavar="TIME|30d|never", help="When the campaign's seeds and audience go.")
@options.several(options.target, options.as_json)
def seed(name: str, file: str | None, as_json: bool, **given: Any) -> None:
    """Make or change a campaign, and add the ids in FILE (- for standard input). Other settings stay as they are."""
    from geosim.streams.service.uploading import of_file

    listed = from_options.id_list(file, warn=False) if file else None
    settings = {setting: given[setting] for setting in (*_SETTINGS, "publishers", "places", "replace")}
    settings["kinds"] = [kind for listed in given["kinds"] for kind in listed.split(",")] or None
    with from_options.client(given, create=True) as client:
        receipt = client.seed(name, listed.ids if listed else (), **settings)
    if listed:
        receipt = of_file(receipt, listed)
    if as_json:
        json_lines([receipt])
    else:
        counts = "read", "invalid", "duplicate", "seen", "linked", "removed", "seeds", "audience"
        table([("campaign", name), *((count, getattr(receipt, count)) for count in counts), *_rows(receipt.plan)])
        if receipt.invalid_lines:
            say(f"The first invalid lines: {', '.join(map(str, receipt.invalid_lines))}.")
    if not receipt.seen and (listed or given["publishers"] or given["places"]):
        raise GeosimError("No seed has been seen in the window. They are kept, and will be scored if they appear.")


@campaign.command()
@click.argument("name")
@click.argument("file")
@options.several(options.target, options.as_json)
def unseed(name: str, file: str, as_json: bool, **given: Any) -> None:
    """Take the ids in FILE (- for standard input) off a campaign's list."""
    ids = from_options.id_list(file).ids
    with from_options.client(given) as client:
        receipt = client.unseed(name, ids)
    _report(receipt, as_json, f"{receipt.removed:,} seeds were removed, and {receipt.listed_seeds:,} remain listed.")


@campaign.command()
@click.argument("name")
@options.several(options.target, options.as_json)
def delete(name: str, as_json: bool, **given: Any) -> None:
    """End a campaign. Its lists and its audience get tombstones."""
    with from_options.client(given) as client:
        receipt = client.delete(name)
    _report(receipt, as_json, f"{name} was deleted, with its {receipt.removed:,} listed seeds.")


@campaign.command("list")
@options.several(options.target, options.as_json)
def list_(as_json: bool, **given: Any) -> None:
    """List the campaigns."""
    with from_options.client(given) as client:
        found = client.campaigns()
    if as_json:
        json_lines(found)
    elif not found:
        say("There are no campaigns: `geosim campaign seed` makes one.")
    else:
        rows = (
            (one.campaign, one.listed_seeds, _rules(one.plan), one.plan.metric, one.plan.top, _expiry(one.plan))
            for one in found
        )
        table(rows, ["campaign", "listed seeds", "rules", "metric", "top", "expires"])


@campaign.command()
@click.argument("name")
@options.several(options.targeted, options.target, options.as_json)
def show(name: str, targeted: str | None, as_json: bool, **given: Any) -> None:
    """Show a campaign's settings, its reach, and its audience's size against the minimum strength."""
    with from_options.client(given) as client:
        report = client.show(name, targeted=from_options.id_list(targeted).ids if targeted else ())
    if as_json:
        json_lines([report])
        return
    counts = "listed_seeds", "seeds", "seen", "linked", "audience", "added_reach"
    table([("campaign", name), *((c.replace("_", " "), getattr(report, c)) for c in counts), *_rows(report.plan)])
    if report.holdout:
        say()
        show_holdout(report.holdout)
    if report.preview:
        say()
        table(((point.min_strength, point.audience) for point in report.preview), ["min strength", "audience"])


def _report(receipt: object, as_json: bool, sentence: str) -> None:
    if as_json:
        json_lines([receipt])
    else:
        say(sentence)


def _rows(plan: "Plan") -> Sequence[tuple[str, object]]:
    shown = msgspec.structs.asdict(plan) | {"expires": _expiry(plan), "rules": _rules(plan)}
    shown["kinds"] = ", ".join(plan.kinds) or "any"
    hidden = ("publishers", "places", *(("decay",) if plan.hops == 1 else ()))
    return [(name.replace("_", " "), value) for name, value in shown.items() if name not in hidden]


def _rules(plan: "Plan") -> int:
    return len(plan.publishers) + len(plan.places)


def _expiry(plan: "Plan") -> str:
    return "never" if plan.expires is None else f"{datetime.fromtimestamp(plan.expires / 1000, UTC):%Y-%m-%d %H:%M}Z"


COMMANDS = [campaign]
