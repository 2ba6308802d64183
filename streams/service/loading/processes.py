"""Reads files in other processes, one a core. Threads would spend much of their time waiting for Python's lock.

A process is sent the `Reading` and then jobs, pickled. It answers each with its batches and then its files' outcomes.
`multiprocessing` would fork a process that has threads, or else run the user's script again.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle
from typing import IO, Any, NamedTuple

from geosim.streams.files.bundles import BUNDLE_BYTES
from geosim.streams.files.prefetch import Prefetcher
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.runtime.logs import describe
from geosim.streams.runtime.tuning import tune_process
from geosim.streams.service.loading.file_load import FileLoad
from geosim.streams.service.loading.reading import BUNDLE_FILES, Part, Reading

_JOBS_QUEUED = 2
_BATCHES_AHEAD = 12
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class _Outcome(NamedTuple):
    error: str | None
    notes: list[str]


def read_in_processes(reading: Reading, loads: Iterable[FileLoad], count: int) -> Generator[list[Part], None, None]:
    """What `reading.batches(loads)` gives, in the same order."""
    with ExitStack() as running:
        readers = [running.enter_context(_Reader(reading)) for _ in range(count)]
        queued: deque[Iterator[list[Part]]] = deque()
        for reader, job in zip(cycle(readers), _jobs(loads)):
            queued.append(reader.read(job))
            if len(queued) == _JOBS_QUEUED * count:
                yield from queued.popleft()
        while queued:
            yield from queued.popleft()


def _jobs(loads: Iterable[FileLoad]) -> Iterator[list[FileLoad]]:
    job, size = [], 0
    for load in loads:
        job.append(load)
        if (size := size + load.record.size) > BUNDLE_BYTES // 2 or len(job) == BUNDLE_FILES:
            yield job
            job, size = [], 0
    if job:
        yield job


class _Reader(ExitStack):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        # In a group of its own, Ctrl-C reaches only the command. It ends when its pipes close.
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([sys.executable, "-c", _PROGRAM, *sys.path], **pipes, process_group=0)
        assert process.stdin
        assert process.stdout
        self._input = process.stdin
        self.enter_context(suppress(BrokenPipeError))
        self.enter_context(process)
        self._sender = self.enter_context(ThreadPoolExecutor(1))
        self._answers = self.enter_context(Prefetcher(_unpickled(process.stdout), _BATCHES_AHEAD))
        self.callback(process.kill)
        self._sender.submit(_send, self._input, pickle.dumps(reading))

    def read(self, job: list[FileLoad]) -> Iterator[list[Part]]:
        """Sends the job at once. The batches of each job must be taken before those of the next."""
        self._sender.submit(_send, self._input, pickle.dumps(job, pickle.HIGHEST_PROTOCOL))
        for load in job:
            load.origin = None
        return self._batches(job)

    def _batches(self, job: list[FileLoad]) -> Iterator[list[Part]]:
        for answer in self._answers:
            if isinstance(answer[0], _Outcome):
                for load, outcome in zip(job, answer, strict=True):
                    load.error, load.notes = outcome
                return
            yield [Part(job[number], *rest) for number, *rest in answer]
        raise GeosimError(f"The process that was reading {job[0].name} has stopped; it may have run out of memory.")


def serve() -> None:
    """The whole life of a reading process."""
    tune_process()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not end up among the answers.
    try:
        messages = _unpickled(sys.stdin.buffer)
        reading: Reading = next(messages)
        for job in messages:
            numbers = {load: number for number, load in enumerate(job)}
            for parts in reading.batches(job):
                batch = [(numbers[load], *rest) for load, *rest in parts]
                _send(answers, pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
            _send(answers, pickle.dumps([_Outcome(load.error, load.notes) for load in job]))
    except (BrokenPipeError, StopIteration):
        os._exit(1)
    except Exception as error:  # Its message could quote an event.
        sys.exit(f"geosim: This is a fault in geosim; please report it with these lines.\n{describe(error)}")


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _unpickled(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):  # The other end has gone.
        while True:
            yield pickle.load(pipe)
