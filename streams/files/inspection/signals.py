"""Stops a file whose refusals would not be read."""

import re
from collections.abc import Iterator

from geosim.streams.files.inspection.sample import Sample, all_shown, as_typed, shown
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.layers import WRAPPERS
from geosim.streams.wall.reading.naming import choosing, plans
from geosim.streams.wall.reading.naming.lookalikes import PERMISSION, resembled_signal
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed
from geosim.streams.wall.rules.privacy import flag

_PRINTED_STRUCT = re.compile(r"\{[^\"]*(=|, ).*\}|Row\(\w+=.*", re.DOTALL)


def check_signals(file: str, sample: Sample, found: plans.Plan, naming: Naming) -> None:
    """Raises if a column may hold refusals that would not be read."""
    unread = found.unread | dict(_misnamed_flags(sample, found, naming))
    if unread:
        names = [sample.names[at].strip() for at in unread]
        mapping = " ".join(
            f"--column {field}={as_typed(name)}" for field, name in zip(unread.values(), names, strict=True)
        )
        raise GeosimError(
            f"{file} may hold refusals that would not be read, in {all_shown(names)}. Map each column to the privacy "
            f"signal that it is, perhaps {mapping}, or dismiss it with --column {IGNORED}=NAME."
        )


def _misnamed_flags(sample: Sample, found: plans.Plan, naming: Naming) -> Iterator[tuple[int, str]]:
    """Columns of yes and no under `consent`, which stands for a TCF string, or under `lat`, for a latitude."""
    given = {at for field in naming.mapped for at in choosing.mapped_positions(field, sample.names, naming)}
    for at, name in enumerate(sample.names):
        field = parsed(name, naming.envelope).field
        if field in ("consent", "lat") and at not in given and (at in found.chosen.values() or not found.request):
            values = sample.given(at)
            if values and all(flag(text) is not None and "." not in text for text in values):
                # Beside `gdpr`, a 0 stands for a missing string; beside `lon`, for a missing position.
                partner, meant = ("gdpr", PERMISSION) if field == "consent" else ("lon", "lmt")
                is_explained = partner in found.chosen and at in found.chosen.values() and all(map(str.isdigit, values))
                if not is_explained and naming.mapped.get(field) != "":
                    yield at, meant


def check_printed_structs(file: str, sample: Sample, found: plans.Plan, naming: Naming) -> None:
    """Athena prints a struct as `{ifa=…, lmt=1}`, which cannot be read back: its text is not quoted."""
    ignored = choosing.mapped_positions(IGNORED, sample.names, naming)
    for at, name in enumerate(sample.names):
        first = next((text for text in sample.column(at) if text[:1] in ("{", "R")), "")
        if at not in ignored and not parsed(name).is_object and _PRINTED_STRUCT.fullmatch(first):
            is_read = at in found.chosen.values() or fields.plain(name) in ("device", "regs", *WRAPPERS)
            if is_read or resembled_signal(first):
                raise GeosimError(
                    f"The column {shown(name)} of {file} holds structs printed as text, which cannot be read; "
                    "export it as JSON or Parquet."
                )
