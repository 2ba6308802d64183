"""The audit log: who looked up, exported, erased or changed what. It holds keys, never raw ids."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from geosim.streams.model import calls
from geosim.streams.model.answers import ForgetReceipt
from geosim.streams.model.keys import is_key, key_texts
from geosim.streams.model.monitoring_answers import AuditEntry
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.service.campaign_names import stored_name
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.wall.rules.ids import canonical_device
from geosim.streams.wall.rules.typed_ids import looks_personal

POLLED_SECONDS = 60
"""The dashboard polls the live tail and this log, so watching them is noted only this often. So is paging."""
ENTRIES_SHOWN, KEYS_SHOWN, BYTES_READ = 100, 10, 1 << 20
KEYS_WRITTEN = 1000


@dataclass
class Answered:
    answer: object = None


class Audit:
    """One JSON object a line. The file is opened for each entry, so it can be rotated by renaming."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "audit.log"
        self._quiet_until: dict[tuple[str, str], float] = {}

    @contextmanager
    def recording(self, node: ControlWriter, call: calls.Call, role: str) -> Iterator[Answered]:
        """Wraps the work. The log is opened first and written last: a call that cannot be recorded is not answered."""
        answered = Answered()
        is_repeated = call.is_later_page or isinstance(call, calls.GetUpdates | calls.GetAudit)
        if call.is_open or (is_repeated and time.monotonic() < self._quiet_until.get((call.path, role), 0)):
            yield answered
            return
        entry = _entry(node, call, role)
        with self._opened() as file:
            try:
                yield answered
                entry.outcome = "previewed" if getattr(_subject(call), "dry_run", False) else "done"
            except GeosimError as error:
                entry.error = str(error)
                raise
            finally:
                entry.campaign = entry.campaign or _campaign(node, call)  # The call may have made it.
                if isinstance(receipt := answered.answer, ForgetReceipt):
                    entry.erased, entry.found = receipt.erased, receipt.found
                    entry.keys = [one.device for one in receipt.devices[:KEYS_WRITTEN]]
                self._write(file, entry)
        self._quiet_until[call.path, role] = time.monotonic() + POLLED_SECONDS

    def record_refusal(self, node: ControlWriter, call: calls.Call | type[calls.Call], role: str) -> None:
        """Of a call that is refused before its body is read, only the kind is known."""
        entry = _entry(node, call, role) if isinstance(call, calls.Call) else AuditEntry(_now(), call.path, role, False)
        entry.allowed, entry.outcome = False, "refused"
        with self._opened() as file:
            self._write(file, entry)

    def latest(self) -> list[AuditEntry]:
        """Newest first, each with its first few keys."""
        try:
            with self._path.open("rb") as file:
                file.seek(max(0, self._path.stat().st_size - BYTES_READ))
                lines = file.read().splitlines()
        except FileNotFoundError:
            return []
        entries = []
        for line in reversed(lines[-ENTRIES_SHOWN:]):
            with suppress(msgspec.DecodeError):  # The first line read may be part of one.
                entries.append(entry := msgspec.json.decode(line, type=AuditEntry))
                del entry.keys[KEYS_SHOWN:]
        return entries

    def _opened(self) -> BinaryIO:
        with self._explained():
            return os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb", buffering=0)

    def _write(self, file: BinaryIO, entry: AuditEntry) -> None:
        with self._explained():
            file.write(msgspec.json.encode(entry) + b"\n")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnavailableError(f"The audit log {self._path} cannot be written: {error.strerror}.") from None


def _entry(node: ControlWriter, call: calls.Call, role: str) -> AuditEntry:
    """The call has failed until it is known to be done."""
    about = _subject(call)
    ids = [call.id] if isinstance(call, calls.ExportDevice) else getattr(about, "ids", getattr(about, "targeted", []))
    # Seeds are in the control log already, and an export with --resolve asks for the key of every id in a log.
    named = [] if isinstance(about, calls.SeedCampaign | calls.UnseedCampaign | calls.GetKeys) else ids[:KEYS_WRITTEN]
    keys = key_texts(node.secret.devices.keys(filter(None, map(canonical_device, named)))) if named else []
    keys += filter(is_key, getattr(call, "keys", [])[: KEYS_WRITTEN - len(keys)])
    return AuditEntry(_now(), call.path, role, True, _campaign(node, call), len(ids), keys, outcome="failed")


def _campaign(node: ControlWriter, call: calls.Call) -> str | None:
    """Text in the wrong field may be an id, so only the name of a campaign that exists is written."""
    name = stored_name(node, getattr(_subject(call), "campaign", ""))
    return name if node.control.has_campaign(name) and not looks_personal(name) else None


def _subject(call: calls.Call) -> calls.Call:
    return call.seed if isinstance(call, calls.UploadSeeds) else call


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
