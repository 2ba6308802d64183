"""What the columns of a table, or the keys of a JSON file's events, mean."""

import copy
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Self

from geosim.streams.files.inspection import envelopes, ids, signals, times
from geosim.streams.files.inspection.sample import Sample, all_shown, column_list, shown
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.reading import fields
from geosim.streams.wall.reading.naming import choosing, plans
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed
from geosim.streams.wall.reading.naming.plans import Plan
from geosim.streams.wall.rules.times import Times

_DATE_FOLDER = re.compile(r"dt|ds|day|hour|\w*(date|time|timestamp|ts|hour)")
_DATE = re.compile(r"((?:19|20)\d\d)-?(\d\d)-?(\d\d)(?:[-T_ ]?(\d\d)(?:[-:]?(\d\d))?.*)?")


class Layout:
    """The columns of events. Subclasses describe other tables, so that the same readers serve them."""

    FIELDS: Sequence[str] = fields.FIELDS
    EXAMPLE = "device_id,ip,ts. Add one, or give positions, such as --column device_id=1 --column ip=2"

    def __init__(self, columns: Mapping[str, str], envelope: str | None = None) -> None:
        self.mapped: dict[str, str] = {}
        """The user's own choice of columns, by each field's own name."""
        for given, name in columns.items():
            if (field := IGNORED if given == IGNORED else self.field_named(given)) is None:
                raise GeosimError(f"--column {given}=… names no field; the fields are {', '.join(self.FIELDS)}.")
            self.mapped[field] = name
        self.envelope = envelope
        self._constants: Mapping[str, str | None] = {}

    def with_constants(self, constants: Mapping[str, str | None]) -> Self:
        """For a file whose rows all have these columns too, as its folders' names say."""
        layout = copy.copy(self)
        layout._constants = constants
        return layout

    def constants_beside(self, names: Sequence[str]) -> dict[str, str | None]:
        """Those to read. A file's own column for a field wins, except that no privacy signal is passed over."""
        own = {parsed(name).field for name in names} - {None}
        mapped = {fields.plain(name) for wanted in self.mapped.values() for name in wanted.split(",")}
        constants = {}
        for name, value in self._constants.items():
            field = parsed(name).field
            is_given = name in names or field in own or (field in fields.IDS and has_device(own))
            if fields.plain(name) in mapped and name not in names:
                constants[name] = value
            elif field in fields.PRIVACY:
                constants[f"folder.{name}"] = value
            elif not (is_given or field == "ts" or _DATE_FOLDER.fullmatch(name.lower())):
                constants[name] = value
        return constants

    def folder_time(self, zoned: Times) -> float | None:
        """What constants such as `dt=2026-05-28` and `hour=20` give, in epoch milliseconds."""
        given = {name.lower(): value for name, value in self._constants.items() if value}
        year, month, day, hour = (given.get(part, "").zfill(2) for part in ("year", "month", "day", "hour"))
        spelled = [value for name, value in given.items() if _DATE_FOLDER.fullmatch(name)] + [f"{year}-{month}-{day}"]
        match = max(filter(None, map(_DATE.fullmatch, spelled)), key=lambda date: len(date[0]), default=None)
        if match is None or "ts" in self.mapped:
            return None
        hour = match[4] or (hour if hour.isdigit() else "00")
        ms = zoned.spelled(f"{match[1]}-{match[2]}-{match[3]}T{hour}:{match[5] or '00'}")
        return ms if ms > 0 else None

    def field_named(self, name: str) -> str | None:
        return parsed(name, None).field

    def known(self, names: Sequence[str]) -> set[str]:
        """The fields that some names could stand for."""
        known = {field for name in names if (field := self.field_named(name))}
        by_name = Naming({field: wanted for field, wanted in self.mapped.items() if not wanted.isdecimal()})
        return known | {field for field in by_name.mapped if _is_there(field, names, by_name)}

    def is_header(self, known: Collection[str]) -> bool:
        return has_device(known) and any(field in known for field in fields.LOCATIONS)

    def is_json_table(self, head: bytes) -> bool:
        """Whether a JSON file that starts like this holds the rows of a table, and not events."""
        return False

    def plan(self, file: str, sample: Sample, by_position: bool) -> tuple[Plan, Naming, list[str]]:
        """How a file that starts like the sample is read, under which naming, and the notes that say so."""
        names, notes = sample.names, []
        naming = envelopes.with_envelope(file, names, Naming(self.mapped, self.envelope, by_position))
        if naming.envelope != self.envelope:
            notes.append(f"Events were read from under the key {shown(naming.envelope or '')}.")
        found = self._checked_plan(file, names, naming)
        if len(timed := self.time_columns(sample, found, naming)) == 1:
            naming = naming._replace(mapped={**naming.mapped, "ts": timed[0]})
            found = self._checked_plan(file, names, naming)
            notes.append(f"The time was read from {shown(timed[0])}; --column ts=NAME chooses another column.")
        elif timed:
            notes.append(f"The columns {all_shown(timed)} could each be the time; choose one with --column ts=NAME.")
        if "ts" not in self.mapped and (halves := times.hour_beside_day(sample, found)):
            naming = naming._replace(mapped={**naming.mapped, **halves})
            found = self._checked_plan(file, names, naming)
        signals.check_printed_structs(file, sample, found, naming)
        signals.check_signals(file, sample, found, naming)
        ids.check_device(file, sample, found, naming)
        ids.check_addresses(file, sample, found)
        return found, naming, notes

    def choose(self, names: Sequence[str], naming: Naming) -> Plan:
        return plans.plan(names, naming)

    def time_columns(self, sample: Sample, found: Plan, naming: Naming) -> list[str]:
        return times.time_columns(sample, found, naming)

    def lack(self, chosen: Collection[str]) -> str | None:
        """What is wrong with a table that has only these fields."""
        return None if has_device(chosen) else "has no device column; name it with --column device_id=NAME"

    def _checked_plan(self, file: str, names: Sequence[str], naming: Naming) -> Plan:
        try:
            # JSON events need not all have a key, so a JSON file looks through more than one sample for it.
            for field, wanted in self.mapped.items() if naming.by_position else ():
                if wanted and field != IGNORED and not _is_there(field, names, naming):
                    raise GeosimError(f"There is no column {wanted!r} for {field}.{column_list(names)}")
            return self.choose(names, naming)
        except GeosimError as error:
            raise GeosimError(f"{file}: {error}") from None


def has_device(chosen: Collection[str | None]) -> bool:
    return any(field in chosen for field in fields.IDS)


def _is_there(field: str, names: Sequence[str], naming: Naming) -> bool:
    try:
        return bool(choosing.mapped_positions(field, names, naming))
    except GeosimError:  # It is there twice, which is said when the columns are chosen.
        return True
