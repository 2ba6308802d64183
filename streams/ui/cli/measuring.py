"""`campaign holdout` and `campaign measure`."""

from typing import TYPE_CHECKING, Any

import click

from geosim.streams.analysis.reports.output import json_lines, say, table
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import option

if TYPE_CHECKING:
    from geosim.streams.model.campaign_answers import Holdout


@click.command()
@click.argument("name")
@option("--share", type=float, required=True, help="Of the seeds, up to 0.5. 0 ends the holdout.")
@option("--random-seed", type=click.IntRange(0), help="Makes the draw repeatable.")
@option("--by-household", is_flag=True, help="Draw and withhold whole households.")
@option("--dry-run", is_flag=True, help="Show the groups' sizes, and change nothing.")
@options.several(options.target, options.as_json)
def holdout(name: str, share: float, random_seed: int | None, by_household: bool, as_json: bool, **given: Any) -> None:
    """Pair similar seeds, and withhold one of each pair, with its neighbours, as a control."""
    with from_options.client(given) as client:
        summary = client.hold_out(
            name, share, random_seed=random_seed, by_household=by_household, dry_run=given["dry_run"]
        )
    if as_json:
        json_lines([summary])
    elif summary.holdout:
        show_holdout(summary.holdout)
    else:
        say("Nobody is held out now.")
    if given["dry_run"]:
        say("This was a dry run, so nothing was changed.", err=as_json)


@click.command()
@click.argument("name")
@option("--exposures", required=True, metavar="FILE", help="Ids and times of the ads shown.")
@option("--conversions", required=True, metavar="FILE", help="Ids and times of the conversions.")
@option("--attribution-days", type=float, default=30, help="How long after an exposure a conversion counts.")
@option("--by-household", is_flag=True, help="An exposure of any member of a household counts for all.")
@options.several(options.reading, options.target, options.as_json)
def measure(
    name: str,
    exposures: str,
    conversions: str,
    attribution_days: float,
    by_household: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Count direct and through-neighbour conversions, and estimate the lift over the controls."""
    from geosim.streams.files.identified import timed_ids

    reading, wall = from_options.file_options(given), from_options.wall_settings(given)
    shown, bought = (timed_ids(file, reading, wall) for file in (exposures, conversions))
    with from_options.client(given) as client:
        found = client.measure(
            name, shown.events, bought.events, attribution_days=attribution_days, by_household=by_household
        )
    found.notes += [*shown.notes, *bought.notes]
    if as_json:
        json_lines([found])
        return
    in_household = ["through_household"] if by_household or found.unit == "household" else []
    counts = "exposures", "conversions", "direct", *in_household, "through_neighbour", "unattributed"
    table((count.replace("_", " "), getattr(found, count)) for count in counts)
    if found.treated and found.control:
        say()
        sides = ("treated", found.treated), ("control", found.control)
        table(
            ((s, side.devices, side.exposed, side.converted) for s, side in sides),
            ["", f"{found.unit}s", "exposed", "converted"],
        )
        say()
    for title, estimate in ("Difference in conversion rate", found.difference), ("Lift", found.lift):
        if estimate:
            say(f"{title}: {estimate.value:+.2%} (95% interval {estimate.low:+.2%} to {estimate.high:+.2%})")
    for note in found.notes:
        say(note)


def show_holdout(held: "Holdout") -> None:
    table(
        [
            ("pairs", held.pairs),
            ("treated devices", held.treated_devices),
            ("control devices", held.control_devices),
            ("shared by several seeds", held.shared_devices),
            ("shared by both sides", held.crossing_devices),
        ]
    )
    say("A shared device goes with the seed that it is most strongly linked to, and is withheld if that seed is.")
