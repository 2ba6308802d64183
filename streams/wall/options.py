"""The wall's settings from the options and files that an operator gives."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from geosim.streams.model.wall_settings import CELL_RESOLUTION, WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading.decoders import load_decoder
from geosim.streams.wall.rules.addresses import span
from geosim.streams.wall.rules.places import circle
from geosim.streams.wall.rules.times import Times


def wall_settings(
    *,
    location: str = "ip",
    cell_resolution: int = CELL_RESOLUTION,
    location_bits: int = 64,
    tcf_vendor: int | None = None,
    exclude_ranges: Path | None = None,
    sensitive_places: Path | None = None,
    exchanges: Sequence[str] = (),
    since: str | None = None,
    until: str | None = None,
    timezone: str = "UTC",
    decoder: str | None = None,
    envelope: str | None = None,
    live_cities: bool = False,
) -> WallSettings:
    """Checks options as users give them. Lists are sorted, so equal meanings compare equal."""
    if location not in ("ip", "cell"):
        raise GeosimError("--location must be ip or cell.")
    _within("--cell-resolution", cell_resolution, 0, 15)
    _within("--location-bits", location_bits, 1, 64)
    if tcf_vendor is not None:
        _within("--tcf-vendor", tcf_vendor, 1, 65_535)
    times = Times(timezone)
    first = None if since is None else times.option("--since", since)
    end = None if until is None else times.option("--until", until)
    if first is not None and end is not None and first >= end:
        raise GeosimError("--since must be earlier than --until.")
    if not all(name.strip() for name in exchanges):
        raise GeosimError("--allow-exchange needs a name.")
    if decoder is not None:
        load_decoder(decoder)
    return WallSettings(
        location="ip" if location == "ip" else "cell",
        cell_resolution=cell_resolution,
        location_bits=location_bits,
        tcf_vendor=tcf_vendor,
        excluded_ranges=tuple(sorted(set(_ranges(exclude_ranges)))) if exclude_ranges else (),
        sensitive_places=tuple(sorted(set(_places(sensitive_places)))) if sensitive_places else (),
        exchanges=tuple(sorted({name.strip().lower() for name in exchanges})),
        since=first,
        until=end,
        timezone=str(times.zone),
        decoder=decoder,
        envelope=envelope or None,
        cities=live_cities,
    )


def _within(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise GeosimError(f"{option} must be from {least} to {most}.")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of an operator's list, less comments and blanks."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise GeosimError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise GeosimError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    for number, line in enumerate(text.split("\n"), 1):
        if (line := re.sub(r"^\s*#.*|\s#\s.*", "", line).strip()).strip(",;"):
            yield number, line


def _ranges(path: Path) -> Iterator[str]:
    found = False
    for number, line in _lines(path):
        entry = re.split(r"[\s,;#]", re.sub(r"\s*-\s*", "-", line.replace('"', "")))[0].lower()
        try:
            span(entry)
        except ValueError:
            if found or re.search(r"\d[.:]|::", entry):  # anything else above the first range is a heading
                raise GeosimError(f"Line {number} of {path} is no address, CIDR block or first-last range.") from None
        else:
            found = True
            yield entry
    if not found:
        raise GeosimError(f"{path} holds no address ranges in its first column.")


def _places(path: Path) -> Iterator[str]:
    for number, line in _lines(path):
        try:
            area = circle(line.replace('"', ""))
            first = next(csv.reader([re.sub(r"[;\t]", ",", line)]))[0].strip()
            if not area and re.search(r"\d[.,]\d{3,}[\"\s,;]+-?\d+[.,]\d{3,}", line):
                raise ValueError("coordinates in another layout")
        except (ValueError, csv.Error):
            raise GeosimError(
                f"Line {number} of {path} must be lat,lon,metres: decimal points, 50000 metres at most."
            ) from None
        # A comma may end a place's id or be part of it, so both readings are kept out.
        yield from [",".join(f"{part:.7f}" for part in area)] if area else {line.strip('"'), first} - {""}
