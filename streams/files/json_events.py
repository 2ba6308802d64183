"""The events of a JSON file, on their way to the wall's rules."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from geosim.streams.files.content import Content
from geosim.streams.files.dates import FileTimes, Samples
from geosim.streams.files.documents import Documents
from geosim.streams.files.format import Format
from geosim.streams.files.inspection.sample import Sample, all_shown, column_list
from geosim.streams.files.inspection.signals import check_signals
from geosim.streams.files.layout import Layout
from geosim.streams.files.prefetch import prefetched
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.columns.texts import Coded
from geosim.streams.wall.columns.values import is_null
from geosim.streams.wall.reading import fields, framing
from geosim.streams.wall.reading.decoding import JsonDecoder
from geosim.streams.wall.reading.flat import columns_of, time_values
from geosim.streams.wall.reading.naming import choosing, plans
from geosim.streams.wall.reading.naming.events import NamedEvents, Object, is_as_sent
from geosim.streams.wall.reading.naming.flattening import Flattener, json_in
from geosim.streams.wall.reading.naming.names import IGNORED, Naming
from geosim.streams.wall.reading.reader import Reader, Records
from geosim.streams.wall.rules.times import Times
from geosim.streams.wall.rules.verdicts import Judged, Rules

_SHAPES, _EVENTS_OF_A_SHAPE = 50, 30
"""So many events are looked at closely. A shape is a set of top-level keys."""
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_object = msgspec.json.Decoder(dict[str, Any], float_hook=float).decode


class JsonEvents(Format):
    def __init__(self, content: Content, layout: Layout) -> None:
        super().__init__()
        self._content, self._layout = content, layout
        self.documents = Documents(content)
        self.events = NamedEvents(Naming(layout.mapped, layout.envelope))

    def inspect(self, needs_location: bool) -> None:
        self.documents.check()
        if shapes := self._shapes():
            self._plan(shapes)
        is_dated = self._layout.folder_time(Times("UTC")) is not None
        self.undated = not is_dated and any(is_null(time) for _, time in self.times(whole=False))

    def times(self, whole: bool) -> Samples:
        decoder = JsonDecoder(self.events)
        for lines, texts in self.documents.records(whole=True) if whole else [self.documents.sample]:
            events, owner, _ = decoder.decode(texts.encoded())
            for line, event in zip(lines[owner].tolist(), events, strict=True):
                if isinstance(event, dict):
                    is_plain = "date" not in event and not isinstance(event.get("ts"), dict | list)
                    yield line, event.get("ts") if is_plain else time_values(columns_of([event])[0], 1)[0]
                elif event is not None:
                    yield line, event.ts

    def judged(self, rules: Rules, times: FileTimes, now_ms: int, undated: float) -> Iterator[Judged]:
        reader, read = Reader(rules, times, self.events), 0
        undated = self._layout.folder_time(times) or undated
        for lines, texts in prefetched(self.documents.records(whole=True), piped=self._content.piped):
            read += len(texts.data)
            if self.documents.is_large(read):
                reader.scan()
            rows = len(lines)
            records = Records(texts, lines, np.full(rows, now_ms), Coded.same("", rows))
            judged = reader.judged(records, np.full(rows, undated))
            self.has_flat_rows = bool(reader.flat_fields)
            self.has_signals = not reader.flat_fields.isdisjoint(fields.PRIVACY)
            yield judged
        if barring := all_shown(sorted(self.events.barring_names)[:5]):
            self.notes.append(f"Events were taken as opt_out for {barring}, which may be a refusal and is not mapped.")

    def first_request(self) -> bytes | None:
        texts = self.documents.sample[1][:1].encoded()
        return texts[0] if texts and not self.has_flat_rows else None

    def _shapes(self) -> list[tuple[int, list[Object]]]:
        """How many of the first events have each shape, and some of those. The commonest shape comes first."""
        texts: dict[frozenset[str], list[bytes]] = {}
        for record in self.documents.sample[1].encoded():
            for text in framing.split(record):
                with suppress(ValueError):
                    texts.setdefault(frozenset(_members(text.decode(errors="replace"))), []).append(text)
        commonest = sorted(texts.values(), key=len, reverse=True)[:_SHAPES]
        return [
            (len(some), [_object(text.decode(errors="replace")) for text in some[:_EVENTS_OF_A_SHAPE]])
            for some in commonest
        ]

    def _plan(self, shapes: list[tuple[int, list[Object]]]) -> None:
        """The commonest shape settles how the file is read. A rare one that is ambiguous is only malformed."""
        name, layout = self._content.name, self._layout
        flattener = Flattener(self.events.naming, every_name=True)
        flattened = [[flattener.flatten(_with_first_elements(event)) for event in events] for _, events in shapes]
        constants = layout.constants_beside([name for row in flattened[0] for name in row])
        samples = [_sample([constants | row for row in rows]) for rows in flattened]
        naming = self.events.naming
        self.header = list(samples[0].names)
        found = None
        try:
            found, naming, notes = layout.plan(name, samples[0], by_position=False)
            self.notes += notes
        except GeosimError:
            if 2 * shapes[0][0] > sum(count for count, _ in shapes) or not _is_ambiguous(samples[0], naming):
                raise
        reads_all = False
        for sample in samples:
            if not _is_ambiguous(sample, naming):
                planned = plans.plan(sample.names, naming)
                check_signals(name, sample, planned, naming)
                reads_all |= bool(planned.request) and not is_as_sent(list(sample.names), planned)
                reads_all |= not planned.request and plans.has_request_device(sample.names, naming)
        self._require_mapped_keys(samples, naming)
        if found:
            self.names = {key: self.header[at] for key, at in found.chosen.items()}
            self.has_requests = bool(found.request)
        self.events = NamedEvents(naming, constants, reads_all)

    def _require_mapped_keys(self, samples: list[Sample], naming: Naming) -> None:
        names = list(dict.fromkeys(name for sample in samples for name in sample.names))
        for field, wanted in self._layout.mapped.items():
            if wanted and field != IGNORED and not choosing.mapped_positions(field, names, naming):
                file = self._content.name
                raise GeosimError(f"The first events of {file} have no key {wanted!r} for {field}.{column_list(names)}")


def _sample(rows: list[Object]) -> Sample:
    names = list(dict.fromkeys(name for row in rows for name in row))

    def column(at: int) -> list[str]:
        values = (row.get(names[at]) for row in rows)
        return ["" if value is None or isinstance(value, dict | list) else str(value) for value in values]

    return Sample(names, column)


def _is_ambiguous(sample: Sample, naming: Naming) -> bool:
    try:
        plans.plan(sample.names, naming)
    except GeosimError:
        return True
    return False


def _with_first_elements(event: Object) -> Object:
    """A list of objects may be an envelope around events. Its first element shows their names."""
    if plans.evidence(list(event), Naming()) == plans.SURE or "device" in event:
        return event
    lists = {key: elements for key, value in event.items() if type(elements := json_in(value)) is list and elements}
    return event | {key: elements[0] for key, elements in lists.items() if type(elements[0]) is dict}
