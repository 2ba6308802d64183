"""The user's own files about cities: places with coordinates, and lists of cities that belong together."""

import msgspec
import numpy as np

from geosim.streams.analysis.places.atlas import OwnPlace
from geosim.streams.analysis.places.layouts import OwnPlaces
from geosim.streams.files import delimited
from geosim.streams.files.content import Content
from geosim.streams.files.detection import open_format
from geosim.streams.files.documents import is_json
from geosim.streams.files.tables.cells import values
from geosim.streams.files.tables.table import Table
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.values import blanks
from geosim.streams.wall.reading.fields import plain
from geosim.streams.wall.reading.flat import degrees

_LIST = {"list", "listid", "listname", "category", "group"}


def read_places(path: str) -> list[OwnPlace]:
    table = open_format(Content(path), OwnPlaces({}))
    assert isinstance(table, Table)
    called = [field for field in ("code", "name", "city") if field in table.chosen]
    places = []
    for block in table.blocks():
        column = {field: values(field, given, block.malformed) for field, given in block.columns.items()}
        lat, lon, blank = degrees(column["lat"]), degrees(column["lon"]), blanks(len(block.lines))
        if len(bad := block.lines[block.malformed | ~((np.abs(lat) <= 90) & (np.abs(lon) <= 180))]):
            raise GeosimError(f"Line {bad[0]} of {path} has no latitude and longitude in decimal degrees.")
        texts = column[called[0]], column[called[1]] if called[0] == "code" and called[1:] else blank
        for line, *words, north, east in zip(block.lines, *texts, column.get("state", blank), lat, lon, strict=True):
            code, name, state = (str(word or "").strip() for word in words)
            if code:
                places.append(OwnPlace(int(line), code, name, state, float(north), float(east)))
    if not places:
        raise GeosimError(f"{path} holds no places.")
    return places


def read_lists(path: str) -> list[list[str]]:
    """From JSON, from a table with the columns `list` and `city`, or from a list a line."""
    data = b"".join(Content(path).lines())
    if is_json(data) or data.lstrip().startswith(b"["):
        try:
            named = msgspec.json.decode(data, type=list[list[str]] | dict[str, list[str]])
        except ValueError:
            raise GeosimError(f"{path} must be JSON with an array of city names for each list.") from None
        return list(named.values()) if isinstance(named, dict) else named
    lines = delimited.text_lines(data)
    # Commas come last, since they also stand between a city and its state.
    separator = next((mark for mark in "\t;|" if 2 * data.count(mark.encode()) >= len(data.split(b"\n")) - 1), ",")
    rows = [row for _, row in delimited.rows(lines, separator, None, last=True)[0] if row]
    for at, row in enumerate(rows[: delimited.TITLE_LINES]):
        header = ["list" if plain(cell) in _LIST else plain(cell) for cell in row]
        if "list" in header and "city" in header:
            lists: dict[str, list[str]] = {}
            for cells in (dict(zip(header, cells, strict=False)) for cells in rows[at + 1 :]):
                name = f"{cells.get('city', '')}, {cells.get('state', '')}"
                lists.setdefault(cells.get("list", "").strip().casefold(), []).append(name)
            return list(lists.values())
    return [_with_states([cell.strip() for cell in row if cell.strip()]) for row in rows]


def _with_states(cells: list[str]) -> list[str]:
    """Joins `Austin` and `TX` again where commas divide the cities too."""
    names: list[str] = []
    for cell in cells:
        if names and len(cell) == 2:
            names[-1] += f", {cell}"
        else:
            names.append(cell)
    return names
