"""What a dry run prints."""

from geosim.streams.analysis.reports.output import say, table
from geosim.streams.model.campaign_answers import Effect, Size


def show_effect(effect: Effect) -> None:
    sizes = [(name, _text(effect.before, name), _text(effect.after, name)) for name in Size.__struct_fields__]
    settings = [(name, *map(str, values)) for name, values in effect.settings.items()]
    table(((name.replace("_", " "), *values) for name, *values in (*sizes, *settings)), ["", "now", "after"])
    say(f"Listed seeds: {effect.seeds_added:,} would come, and {effect.seeds_removed:,} would go.")
    if effect.before and effect.members_staying is not None:
        say(f"Of the present members, {effect.members_staying:,} would stay.")
    if effect.ends_holdout:
        say("The holdout would end, and an undo does not bring that back.")
    say("This was a dry run, so nothing was changed.")


def _text(size: Size | None, name: str) -> str:
    if size is None:
        return "-"
    return "too large" if (value := getattr(size, name)) is None else f"{value:,}"
