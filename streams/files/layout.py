"""What the columns of a table mean."""

from collections.abc import Collection, Mapping, Sequence

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.rules.verdicts import is_name


class Layout:
    """The columns of flat events. Subclasses describe other tables, so that the same readers serve them."""

    FIELDS: Sequence[str] = fields.FIELDS
    EXAMPLE = "device_id,ip,ts. Add one, or map its names with --column device_id=NAME --column ip=NAME"

    def __init__(self, columns: Mapping[str, str]) -> None:
        self.mapped: dict[str, str] = {}
        """The user's own choice of columns, by each field's own name."""
        for given, name in columns.items():
            if (field := self.field_named(given)) is None:
                raise GeosimError(f"--column {given}=… names no field; the fields are {', '.join(self.FIELDS)}.")
            self.mapped[field] = name

    def field_named(self, name: str) -> str | None:
        return fields.field_named(name)

    def known(self, names: Sequence[str]) -> set[str]:
        """The fields that some names could stand for."""
        known = {field for name in names if (field := self.field_named(name))}
        return known | {field for field, wanted in self.mapped.items() if fields.positions(names, wanted)}

    def is_header(self, known: Collection[str]) -> bool:
        return "device_id" in known and any(field in known for field in fields.LOCATIONS)

    def is_json_table(self, head: bytes) -> bool:
        """Whether a JSON file that starts like this holds the rows of a table, and not events."""
        return False

    def chosen(self, table: str, names: Sequence[str]) -> dict[str, int]:
        """The position of each field that is read."""
        for field, wanted in self.mapped.items():
            if wanted and not fields.positions(names, wanted):
                raise GeosimError(f"{table} has no column {wanted!r} for {field}.{listed(names)}")
        try:
            chosen = self.choose(names)
        except GeosimError as error:
            raise GeosimError(f"{table}: {error}") from None
        if lack := self.lack(chosen):
            raise GeosimError(f"{table} {lack}.{listed(names)}")
        return chosen

    def choose(self, names: Sequence[str]) -> dict[str, int]:
        return fields.choose(names, self.mapped)

    def lack(self, chosen: Collection[str]) -> str | None:
        """What is wrong with a table that has only these fields."""
        return None if "device_id" in chosen else "has no device column; name it with --column device_id=NAME"


def listed(names: Sequence[str]) -> str:
    # If this line is data after all, its cells are raw values, so only name-like ones are shown.
    shown = [cell.strip() for cell in names if cell.strip() and is_name(cell.strip().lower())]
    return f" Its columns include: {', '.join(shown[:30])}." if shown else ""
