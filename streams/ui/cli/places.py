"""`geosim places`: where a city's people go, which cities pull from afar, and which behave alike."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from geosim.streams.analysis.reports.output import json_lines, say
from geosim.streams.analysis.reports.page import render, show
from geosim.streams.model.calls import GetPlaces
from geosim.streams.model.places_answers import Places
from geosim.streams.model.section import Section
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.ui.cli import from_options, options
from geosim.streams.ui.cli.options import Given, option
from geosim.streams.ui.cli.output_files import report_option

if TYPE_CHECKING:
    from geosim.streams.analysis.places.atlas import Atlas

_DEFAULT = GetPlaces()
_COUNT = click.IntRange(1, 2**31)
_shared = options.several(
    click.argument("files", nargs=-1, metavar="[FILE]..."),
    option("--city", metavar="NAME", help="The origin to map and to find the like of.  [default: the busiest]"),
    option("--region", metavar="AREA", help="continental-us, or countries and US states with commas between."),
    option("--top", type=click.IntRange(0), default=10, help="How many cities; 0 for all."),
    report_option,
    option("--cities", metavar="FILE", help="Places of your own, such as airports: code or name, lat and lon."),
    option("--keep-places", is_flag=True, help="Do not fold your own places into cities."),
    option("--min-visits", type=_COUNT, default=_DEFAULT.min_visits, help="Leave out users with fewer check-ins."),
    option(
        "--max-rows", "crawler_rows", type=_COUNT, default=2000, help="Leave out users with more trips, as crawlers."
    ),
    option("--min-records", type=_COUNT, default=_DEFAULT.min_records, help="Leave out origins with fewer."),
    option("--min-devices", type=_COUNT, default=_DEFAULT.min_devices, help="Hide pairs of cities with fewer."),
    options.several(options.as_json, options.target, options.reading),
)


@click.group()
def places() -> None:
    """Study where the people of each city go: in files, a store or a cluster.

    A file holds check-ins, bid requests, or trips with an origin and a destination.
    """


@places.command()
@_shared
def preference(**given: Any) -> None:
    """Show where the people of one city go."""
    _tell(given, lambda found, top: found.preference[:top])


@places.command()
@_shared
def localness(**given: Any) -> None:
    """Show how far the people of each city go."""
    _tell(given, lambda found, top: found.localness[:top])


@places.command()
@_shared
def distances(**given: Any) -> None:
    """Show the share of records within each distance of home."""
    _tell(given, lambda found, _: found.distances)


@places.command()
@_shared
def impact(**given: Any) -> None:
    """Rank cities by how they pull people in, and from how far."""
    _tell(given, lambda found, top: found.impact[:top])


@places.command()
@option("--by", type=click.Choice(["preference", "impact", "both"]), default=_DEFAULT.by, help="What is compared.")
@option("--lists", metavar="FILE", help="Lists of cities that belong together, for P@10 and NDCG@10.")
@_shared
def similar(**given: Any) -> None:
    """Find the cities that behave like one city."""
    _tell(given, lambda it, top: {"city": it.city, "by": it.by, "similar": it.similar[:top], "quality": it.quality})


@places.command()
@_shared
def compare(files: tuple[str, ...], **given: Any) -> None:
    """Set two sources side by side: two files or folders, or one and --data or --url."""
    from geosim.streams.analysis.places import comparing, sections

    if len(files) not in (1, 2) or (len(files) == 1 and given["data"] is None and given["url"] is None):
        raise click.UsageError("Give two files or folders, or one with --data or --url.")
    atlas = _atlas(given)
    sources = {files[0]: _analysed(files[:1], given, atlas)}
    name = files[1] if files[1:] else str(given[options.either(given, "data", "url")])
    sources[f"{name} again" if name in sources else name] = _analysed(files[1:], given, atlas)
    found = comparing.compare(sources)
    if atlas.notes:
        for side in found.sources:
            side.notes.extend(atlas.notes)
    _write(given["report"], lambda: sections.comparison_page(found, sources))
    if given["as_json"]:
        json_lines([found])
    else:
        notes = (f"{letter}: {note}" for letter, side in zip("AB", found.sources, strict=True) for note in side.notes)
        _show(sections.comparison(found, sources, given["top"] or None), list(notes))


def _tell(given: Given, as_json: Callable[[Places, int | None], object]) -> None:
    from geosim.streams.analysis.places import sections

    files, top = given["files"], given["top"] or None
    named = click.get_current_context().get_parameter_source
    if files and click.core.ParameterSource.COMMANDLINE in (named("data"), named("url")):
        raise click.UsageError("Give files, or --data or --url; `geosim places compare` takes both.")
    if not files and given["data"] is None and given["url"] is None:
        raise click.UsageError("Give files, --data or --url.")
    atlas = _atlas(given) if files else None
    found = _analysed(files, given, atlas)
    found.notes += atlas.notes if atlas else []
    _write(given["report"], lambda: sections.sections(found))
    if given["as_json"]:
        json_lines([as_json(found, top)])
        for note in found.notes:
            say(note, err=True)
    else:
        _show(getattr(sections, click.get_current_context().command.name or "")(found, top), found.notes)


def _atlas(given: Given) -> "Atlas":
    from geosim.streams.analysis.places.atlas import Atlas
    from geosim.streams.analysis.places.own import read_places

    atlas = Atlas()
    if given["cities"] is not None:
        atlas.add(given["cities"], read_places(given["cities"]), fold=not given["keep_places"])
    return atlas


def _analysed(files: Sequence[str], given: Given, atlas: "Atlas | None") -> Places:
    asked = {name: given[name] for name in GetPlaces.__struct_fields__ if given.get(name) is not None}
    if "lists" in asked:
        from geosim.streams.analysis.places.own import read_lists

        if not (lists := read_lists(asked["lists"])):
            raise GeosimError(f"{asked['lists']} holds no lists of cities.")
        asked["lists"] = lists
    if not (files and atlas):
        with from_options.client(given) as client:
            return client.places(**asked)
    from geosim.streams.analysis.places.analysis import analyse
    from geosim.streams.analysis.places.files import read_flows

    reading = from_options.file_options(given), from_options.wall_settings(given)
    flows, notes = read_flows(files, *reading, atlas, given["min_visits"], given["crawler_rows"])
    return analyse(flows, GetPlaces(**asked), atlas, notes)


def _write(path: Path | None, sections: Callable[[], list[Section]]) -> None:
    if path is not None:
        path.write_text(render("Spatial preference", sections()), encoding="utf-8")


def _show(sections: list[Section], notes: list[str]) -> None:
    show(sections)
    say()
    for note in notes:
        say(note)


COMMANDS = [places]
