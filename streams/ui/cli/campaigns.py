"""The `campaign` commands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
import msgspec

from geosim.streams.analysis.reports.output import json_lines, say, table, time_text
from geosim.streams.model.campaign_answers import UnseedReceipt
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.campaign_effects import show_effect
from geosim.streams.ui.cli.measuring import holdout, measure, show_holdout
from geosim.streams.ui.cli.options import option

if TYPE_CHECKING:
    from geosim.streams.model.plan import Plan

_SETTINGS = (
    "preset",
    "metric",
    "timing",
    "top",
    "min_strength",
    "strict",
    "hops",
    "decay",
    "include_seeds",
    "households",
    "expires",
)
_CHECKS = "dry_run", "if_version"
_checks = options.several(
    option("--dry-run", is_flag=True, help="Show the effect, and change nothing."),
    option("--if-version", type=click.IntRange(0), metavar="N", help="Refuse at any other version; 0 for a new name."),
)


@click.group(commands=[holdout, measure])
def campaign() -> None:
    """Keep lists of seed devices, whose neighbours are published as they change."""


@campaign.command()
@click.argument("name")
@click.argument("file", required=False)
@option("--publisher", "publishers", multiple=True, metavar="NAME", help="Seed everyone seen on this app or site.")
@option("--place", "places", multiple=True, metavar="ID|IP|LAT,LON", help="Seed everyone seen at this location.")
@option("--exclude", multiple=True, metavar="FILE", help="Ids that are never to be members, beside those before.")
@option("--clear-excluded", is_flag=True, help="Drop the exclusions that this command does not give.")
@option("--replace", is_flag=True, help="Drop the seeds and rules that this command does not give.")
@option("--preset", metavar="lookalikes|household", help="Similar people, or whole homes.")
@option("--metric", help="One of those in docs/metrics.md.  [default: match]")
@option("--timing", metavar="any|2h|12h|day|slot", help="[default: any]")
@option("--top", type=int, help="Neighbours a seed; 0 for all.  [default: 10]")
@option("--min-strength", type=float, help="Leave out weaker links.  [default: 0.5 for match, else 0]")
@option("--strict/--no-strict", default=None, help="Drop a tie that crosses the cut.")
@option("--hops", type=int, help="2 adds neighbours' neighbours.  [default: 1]")
@option("--decay", type=float, help="What a second hop keeps of its weaker link.  [default: 0.5]")
@option("--include-seeds/--no-include-seeds", default=None, help="Make the seeds members of the audience too.")
@option("--households/--no-households", default=None, help="Take the seeds' households in place of neighbours.")
@option("--kind", "kinds", multiple=True, metavar="phone|tablet|computer|tv|other|any", help="List only these kinds.")
@option("--expires", metavar="TIME|30d|never", help="When the campaign's seeds and audience go.")
@options.several(options.as_given, _checks, options.target, options.as_json)
def seed(name: str, file: str | None, as_json: bool, **given: Any) -> None:
    """Make or change a campaign, and add the ids in FILE (- for standard input). Other settings stay as they are."""
    from geosim.streams.service.uploading import of_file

    listed = from_options.id_list(file, warn=False) if file else None
    excluded = [device for path in given["exclude"] for device in from_options.id_list(path).ids]
    named = (*_SETTINGS, *_CHECKS, "publishers", "places", "replace", "clear_excluded", "as_given")
    with from_options.client(given, create=not given["dry_run"]) as client:
        receipt = client.seed(
            name, listed.ids if listed else (), exclude=excluded, **{one: given[one] for one in named}
        )
    if listed:
        receipt = of_file(receipt, listed)
    if as_json:
        json_lines([receipt])
    else:
        counts = "read", "invalid", "duplicate", "seen", "linked", "removed", "seeds", "excluded", "audience", "version"
        title = "new campaign" if receipt.created else "campaign"
        table(
            [(title, receipt.campaign), *((count, getattr(receipt, count)) for count in counts), *_rows(receipt.plan)]
        )
        if receipt.invalid_lines:
            say(f"The first invalid lines: {', '.join(map(str, receipt.invalid_lines))}.")
        for note in receipt.notes:
            say(note)
        if receipt.effect:
            say()
            show_effect(receipt.effect)
    if not receipt.seen and not receipt.effect and (listed or given["publishers"] or given["places"]):
        raise GeosimError("No seed has been seen in the window. They are kept, and will be scored if they appear.")


@campaign.command()
@click.argument("name")
@click.argument("file")
@options.several(_checks, options.target, options.as_json)
def unseed(name: str, file: str, as_json: bool, **given: Any) -> None:
    """Take the ids in FILE (- for standard input) off a campaign's list."""
    ids = from_options.id_list(file).ids
    with from_options.client(given) as client:
        receipt = client.unseed(name, ids, **{check: given[check] for check in _CHECKS})
    _report(receipt, as_json, f"{receipt.removed:,} seeds were removed, and {receipt.listed_seeds:,} remain listed.")


@campaign.command()
@click.argument("name")
@options.several(_checks, options.target, options.as_json)
def delete(name: str, as_json: bool, **given: Any) -> None:
    """End a campaign. Its lists and its audience get tombstones."""
    with from_options.client(given) as client:
        receipt = client.delete(name, **{check: given[check] for check in _CHECKS})
    _report(receipt, as_json, f"{name} was deleted, with its {receipt.removed:,} listed seeds.")


@campaign.command()
@click.argument("name")
@options.several(_checks, options.target, options.as_json)
def undo(name: str, as_json: bool, **given: Any) -> None:
    """Take back a campaign's last change, a deletion too. A second undo redoes it."""
    with from_options.client(given) as client:
        receipt = client.undo(name, **{check: given[check] for check in _CHECKS})
    outcome = f"has {receipt.listed_seeds:,} listed seeds" if receipt.version else "is gone"
    _report(receipt, as_json, f"The last change was undone, and {name} {outcome}.")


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
    counts = "listed_seeds", "seeds", "seen", "linked", "excluded", "audience", "added_reach", "version"
    table([("campaign", name), *((c.replace("_", " "), getattr(report, c)) for c in counts), *_rows(report.plan)])
    if report.holdout:
        say()
        show_holdout(report.holdout)
    if report.preview:
        say()
        # In full, as a rounded strength may give another size.
        table(((repr(point.min_strength), point.audience) for point in report.preview), ["min strength", "audience"])


def _report(receipt: UnseedReceipt, as_json: bool, sentence: str) -> None:
    if as_json:
        json_lines([receipt])
    elif receipt.effect:
        show_effect(receipt.effect)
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
    return "never" if plan.expires is None else f"{time_text(plan.expires)}Z"


COMMANDS = [campaign]
