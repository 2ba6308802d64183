"""Loads files and data frames, into an embedded store or a cluster's row topic, each exactly once.

A source is named by its content, and its line numbers are its offsets. So the shards' marks drop
whatever an interrupted load had stored already, and running it again finishes it.

1. `planning` finds what is left to load of each file.
2. `reading` turns that into sightings, for a large folder in other `processes`.
3. `delivery` notes each file in the control log, sends its frames, and records it as complete.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from geosim.streams.files.listing import File
from geosim.streams.files.prefetch import cores
from geosim.streams.files.source import FileOptions, Source, check_options
from geosim.streams.model.answers import Receipt
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.loading.delivery import Delivery, Sink
from geosim.streams.service.loading.file_load import FileLoad, receipt_of
from geosim.streams.service.loading.planning import Planner, options_given
from geosim.streams.service.loading.processes import read_in_processes
from geosim.streams.service.loading.reading import Reading

PROCESSES_FROM_BYTES = 64 << 20
"""Past so much in several files, other processes save more time than they take to start."""
MOST_PROCESSES = 4
_PACKED_SUFFIXES, _USUAL_PACKING = (".gz", ".zst", ".lz4", ".bz2", ".xz"), 5

Progress = Callable[[str, float | None], None]
"""Takes the name of a file that is being loaded, and the share of the whole load that is done if that is known."""


async def load(
    sink: Sink, inputs: Sequence[File | Source], options: FileOptions, wall: WallSettings, progress: Progress | None
) -> Receipt:
    """A file that cannot be loaded stops no other, and is in the receipt's `failed`. A lone file raises instead."""
    check_options(options)
    given = options_given(options, wall)
    planner, delivery = Planner(sink, given, inputs), Delivery(sink, given)
    reading = Reading(options, wall, sink.secret, sink.clock(), needs_times=bool(sink.settings.window))
    is_piped = any(isinstance(one, File) and one.size is None for one in inputs)
    loads: list[FileLoad] = []

    def unread() -> Iterator[FileLoad]:
        for planned in planner.round():
            loads.append(planned)
            if planned.origin:
                yield planned

    done = 0
    while planner.waiting:
        first = len(loads)
        count = 1 if is_piped else _processes_for(planner.unknown_files())
        batches = read_in_processes(reading, unread(), count) if count > 1 else reading.batches(unread())
        with closing(batches):
            for parts in batches:
                await delivery.deliver(parts)
                if progress:
                    done += sum(part.is_last for part in parts)
                    progress(parts[-1].load.name, None if is_piped else (done + parts[-1].share) / len(inputs))
        if len(inputs) == 1 and loads[-1].error:
            raise GeosimError(loads[-1].error)
        await delivery.complete(loads[first:])
    return receipt_of(loads)


def _processes_for(files: Sequence[File]) -> int:
    unpacked = sum((file.size or 0) * (_USUAL_PACKING if file.name.endswith(_PACKED_SUFFIXES) else 1) for file in files)
    return min(cores(), MOST_PROCESSES, len(files)) if unpacked > PROCESSES_FROM_BYTES else 1
