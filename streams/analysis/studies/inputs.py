"""The small files that studies take beside the events: known pairs and homes, publishers' names, and a fitted model."""

import math
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from geosim.scoring.arrays import Ints, Keys
from geosim.scoring.match import FIRST_SIGNS, SIGNS
from geosim.streams.files import delimited
from geosim.streams.files.content import Content
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.keys.publishers import publisher_keys
from geosim.streams.wall.reading import fields
from geosim.streams.wall.rules.ids import canonical_device
from geosim.streams.wall.rules.publishers import canonical_publisher


class Named(NamedTuple):
    name: str
    category: str = ""


class Model(msgspec.Struct):
    weights: dict[str, float]
    intercept: float

    @staticmethod
    def of(numbers: tuple[float, ...]) -> "Model":
        return Model(dict(zip(SIGNS, numbers[:-1], strict=True)), numbers[-1])


def read_pairs(path: Path, secret: Secret) -> tuple[Keys, Keys]:
    """The first two columns. A heading is a pair of ids that no event has, so it does no harm."""
    found = [(canonical_device(row[0]), canonical_device(row[1])) for row in _rows(path) if len(row) > 1]
    pairs = [(first, second) for first, second in found if first and second]
    if not pairs:
        raise GeosimError(f"{path} holds no pairs: give two device ids a line, with a comma between.")
    return secret.devices.keys(first for first, _ in pairs), secret.devices.keys(second for _, second in pairs)


def read_homes(path: Path, secret: Secret) -> tuple[Keys, Ints]:
    """Distinct devices, and a number for each one's home. A heading may put the home's column first."""
    rows = [row for row in _rows(path) if len(row) > 1]
    device_column = int(bool(rows) and fields.field_named(rows[0][1]) == "device_id")
    numbers: dict[str, int] = {}
    homes: dict[str, int] = {}
    for row in rows:
        if (device := canonical_device(row[device_column])) and (name := row[1 - device_column].strip()):
            home = numbers.setdefault(name, len(numbers))
            if homes.setdefault(device, home) != home:
                raise GeosimError(f"{path} gives one device two homes: keep one line for each device.")
    if not homes:
        raise GeosimError(f"{path} holds no labels: give a device id and its home on each line, with a comma between.")
    return secret.devices.keys(homes), np.fromiter(homes.values(), np.int64)


def read_publishers(path: Path, secret: Secret) -> dict[int, Named]:
    """Columns `publisher`, `name` and `category`. Without a header: a publisher, then a category or both."""
    rows = _rows(path)
    header = [fields.plain(cell) for cell in rows[0]] if rows else []
    if named := [name for name in ("publisher", "publisherid", "id", "bundle", "domain", "name") if name in header]:
        rows, key = rows[1:], named[0]
    else:
        header, key = ["publisher", "name", "category"] if len(header) > 2 else ["publisher", "category"], "publisher"
    entries = [dict(zip(header, map(str.strip, row), strict=False)) for row in rows]
    entries = [entry for entry in entries if canonical_publisher(entry.get(key))]
    if not entries:
        raise GeosimError(f"{path} lists no publishers: give the columns publisher, name and category.")
    keys = publisher_keys(secret, [entry[key] for entry in entries]).tolist()
    return {k: Named(e.get("name") or e[key], e.get("category", "")) for k, e in zip(keys, entries, strict=True)}


def read_model(path: Path) -> tuple[float, ...]:
    try:
        model = msgspec.json.decode(path.read_bytes(), type=Model)
        signs = FIRST_SIGNS if len(model.weights) == len(FIRST_SIGNS) else SIGNS
        numbers = (*(model.weights[sign] for sign in signs), model.intercept)
        if len(model.weights) == len(signs) and all(map(math.isfinite, numbers)):
            return numbers
    except (ValueError, KeyError):
        pass
    raise GeosimError(f"{path} is not a model as `geosim study fit --out` writes one.")


def write_model(path: Path, numbers: tuple[float, ...]) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(Model.of(numbers))) + b"\n")


def _rows(path: Path) -> list[list[str]]:
    lines = delimited.text_lines(b"".join(Content(path).lines()))
    separator = max(delimited.SEPARATORS, key=lambda mark: sum(mark in line for line in lines[:100]))
    return [row for _, row in delimited.rows(lines, separator, None, last=True)[0] if row]
