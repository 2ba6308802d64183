"""`geosim study`: the studies of Provost, Martens and Murray (2015) on the user's own data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from geosim.scoring.slots import TIMINGS
from geosim.streams.analysis.reports.output import json_lines
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import PATH, Given, option
from geosim.streams.ui.cli.output_files import output_option, report_option

if TYPE_CHECKING:
    from numpy.random import Generator

    from geosim.scoring.network import Query
    from geosim.streams.analysis.studies.data import Data, Report
    from geosim.streams.analysis.studies.labels import Truth
    from geosim.streams.analysis.studies.publishers import Studied

SPLITS = ("temporal", "random", "interleaved", "uneven", "ifa")

_output = options.several(report_option, options.as_json)
_graph = options.several(
    click.argument("files", nargs=-1, metavar="[FILE]..."),
    options.data,
    options.secret,
    option("--seed", type=click.IntRange(0), default=0, help="Of the random samples."),
    _output,
    options.limits,
    options.reading,
)
_timing = option("--timing", type=click.Choice(TIMINGS), default="any", help="When two visits to a location match.")
_model = option("--model", type=PATH, metavar="FILE", help="Score `match` with weights from `study fit --out`.")
_twins = options.several(
    option("--split", type=click.Choice(SPLITS), help="How to make twins.  [default: temporal; random if undated]"),
    option("--pairs", type=PATH, metavar="FILE", help="Known twins in place of a split: two ids a line."),
    option("--egos", type=click.IntRange(0), default=2000, help="How many devices to sample; 0 for all."),
    _timing,
)
_publishers = options.several(
    option("--publishers", type=PATH, metavar="FILE", help="Those to study, as CSV: publisher, name, category."),
    option("--most", type=click.IntRange(0), default=40, help="Study so many of the most visited; 0 for all."),
    option("--egos", type=click.IntRange(0), default=200, help="How many visitors of each to sample; 0 for all."),
    option("--metric", default="count_w", help="What ranks the top 1 and top 10."),
    _model,
)


@click.group()
def study() -> None:
    """Does the network work on this data, and with which metric? Each study reads files, or a store with --data."""


@study.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@options.several(option("--data", hidden=True), _output, options.reading)
def traffic(**given: Any) -> None:
    """Fields and volumes by exchange, IFA overlap and the quality of coordinates."""
    from geosim.streams.analysis.studies import traffic
    from geosim.streams.analysis.studies.data import PASSING_SECRET
    from geosim.streams.files.source import open_sources
    from geosim.streams.wall.keys.hashing import Secret
    from geosim.streams.wall.wall import Wall

    if not given["files"]:
        raise click.UsageError("This study needs FILE..., as a store does not keep what requests carried.")
    reading, wall = from_options.file_options(given), Wall(Secret(PASSING_SECRET), from_options.wall_settings(given))
    _emit("Traffic", traffic.study(open_sources(given["files"], reading), wall), given)


@study.command()
@options.several(option("--cohorts", type=click.IntRange(1), default=500, help="How many to sample."), _graph)
def network(**given: Any) -> None:
    """Devices, locations and publishers against each other, life spans and cohorts."""
    from geosim.streams.analysis.studies import network

    _emit("The network", network.study(_data(given), given["cohorts"], _chance(given)), given)


@study.command("same-user")
@options.several(_twins, _model, _graph)
def same_user(**given: Any) -> None:
    """How often one person's devices are linked, and how each metric ranks them."""
    from geosim.streams.analysis.studies import same_user

    data, chance = _data(given), _chance(given)
    report = same_user.study(_truth(data, given, chance), given["egos"], _query(data, given), chance)
    _emit("The same user", report, given)


@study.command()
@options.several(_publishers, _timing, _graph)
def interests(**given: Any) -> None:
    """Whether the neighbours of a publisher's visitors visit it too."""
    from geosim.streams.analysis.studies import interests

    data = _data(given)
    _emit("Similar interests", interests.study(data, _chosen(data, given), _query(data, given)), given)


@study.command()
@options.several(_publishers, _graph)
def timing(**given: Any) -> None:
    """Whether links made at the same time of day, or on the same day, are better."""
    from geosim.streams.analysis.studies import timing

    data = _data(given)
    publishers = _chosen(data, given) if len(data.publishers) or given["publishers"] else []
    _emit("Timing", timing.study(data, publishers, _query(data, given), _chance(given)), given)


@study.command()
@option("--labels", type=PATH, metavar="FILE", help="Known homes: a device id and a name for its home on each line.")
@option("--days", type=click.IntRange(1, 366), default=7, help="For how many of the last days to give the churn.")
@option("--window", metavar="10d|all", default="all", help="How long sightings count, as in the store to be.")
@_graph
def households(**given: Any) -> None:
    """The sizes of households, their daily churn, and precision and recall against known homes."""
    from geosim.streams.analysis.studies import households
    from geosim.streams.analysis.studies.inputs import read_homes
    from geosim.streams.model.settings import parse_window

    window, data = parse_window(given["window"]), _data(given)
    labels = read_homes(given["labels"], data.keying()) if given["labels"] else None
    _emit("Households", households.study(data, labels, given["days"], window), given)


@study.command()
@output_option("--out", starts_with=b'{\n  "', help="Write the fitted model.")
@option("--use", is_flag=True, help="Score `match` with it from now on, in the store of --data or at --url.")
@options.several(_twins, option("--url", help="For --use: any worker, or `geosim serve`."), options.token, _graph)
def fit(**given: Any) -> None:
    """Refit `match`, and see the precision and recall of its thresholds."""
    from geosim.streams.analysis.studies import fit
    from geosim.streams.analysis.studies.inputs import write_model

    if given["use"] and given["data"] is None and given["url"] is None:
        raise click.UsageError("--use needs --data or --url, to say where.")
    data, chance = _data(given), _chance(given)
    report, model = fit.study(_truth(data, given, chance), given["egos"], given["timing"], chance)
    if given["out"]:
        write_model(given["out"], model)
    if given["use"]:
        # With both, --data is what was studied. The study's limits are not the store's to keep.
        _install(model, given | {"data": None} if given["url"] and _typed("url") else given)
    _emit("Fitting match", report, given)


@study.command()
@click.argument("file", type=PATH, required=False)
@option("--shipped", is_flag=True, help="Go back to the shipped weights.")
@options.target
def use(file: Path | None, shipped: bool, **given: Any) -> None:
    """Score `match` with a model from `fit --out`, in a store or a cluster."""
    from geosim.streams.analysis.studies.inputs import read_model

    if shipped == (file is not None):
        raise click.UsageError("Give either a model's FILE or --shipped.")
    _install(read_model(file) if file else (), given)


def _install(model: tuple[float, ...], given: Given) -> None:
    with from_options.client({name: given[name] for name in ("data", "url", "secret", "token")}) as client:
        client.use_model(model)
    click.echo(f"`match` is now scored with the {'fitted' if model else 'shipped'} weights.", err=True)


def _data(given: Given) -> "Data":
    from geosim.streams.analysis.studies import data

    if (not given["files"] and given["data"] is None) or (given["files"] and _typed("data") and not given.get("use")):
        raise click.UsageError("Give either files or --data.")
    if given["files"]:
        from geosim.streams.files.source import open_sources
        from geosim.streams.wall.keys.hashing import Secret

        sources = open_sources(given["files"], from_options.file_options(given))
        secret = Secret(given["secret"] or data.PASSING_SECRET)
        return data.from_files(sources, from_options.wall_settings(given), secret, from_options.given_limits(given))
    for unused in options.reading(click.Command(None)).params:
        if _typed(str(unused.name)):
            raise click.UsageError(f"{unused.opts[0]} is for files: a store holds what was read when it was loaded.")
    engine = from_options.engine({"data": given["data"], "secret": given["secret"]}, create=False)
    try:
        return data.from_store(engine, from_options.given_limits(given))
    finally:
        engine.close()


def _typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE


def _chance(given: Given) -> "Generator":
    from numpy.random import default_rng

    return default_rng(given["seed"])


def _query(data: "Data", given: Given) -> "Query":
    from geosim.streams.analysis.studies.inputs import read_model
    from geosim.streams.service.checks import checked_query

    query = checked_query(given.get("metric", "match"), given.get("timing", "any"), 0)
    return query._replace(model=read_model(given["model"]) if given["model"] else data.model)


def _truth(data: "Data", given: Given, chance: "Generator") -> "Truth":
    from geosim.streams.analysis.studies.labels import truth

    by_pairs = given["pairs"] and options.either(given, "pairs", "split") == "pairs"
    found = truth(data, given["split"], given["pairs"] if by_pairs else None, chance)
    if warning := found.warning(given["timing"]):
        click.echo(f"Warning: {warning}", err=True)
    return found


def _chosen(data: "Data", given: Given) -> "list[Studied]":
    from geosim.streams.analysis.studies.publishers import choose

    return choose(data, given["publishers"], given["most"], given["egos"], _chance(given))


def _emit(title: str, report: "Report", given: Given) -> None:
    from geosim.streams.analysis.reports.page import render, show

    if given["as_json"]:
        json_lines([report.result])
    else:
        show(report.sections)
    if given["report"]:
        given["report"].write_text(render(title, report.sections), encoding="utf-8")


COMMANDS = [study]
