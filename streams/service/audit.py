"""The audit log: who looked up, exported, erased or changed what. It holds keys, never raw ids."""

import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from geosim.streams.model import calls
from geosim.streams.model.keys import key_texts, parse_key
from geosim.streams.model.monitoring_answers import AuditEntry
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.service.control_writer import ControlWriter
from geosim.streams.wall.rules.ids import canonical_device

POLLED_SECONDS = 60
"""The dashboard polls the live tail and this log, so watching them is noted only this often."""
ENTRIES_SHOWN, KEYS_SHOWN, BYTES_READ = 100, 10, 1 << 20


class Audit:
    """One JSON object a line. The file is opened for each entry, so it can be rotated by renaming."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "audit.log"
        self._quiet_until: dict[tuple[str, str], float] = {}

    def record(self, node: ControlWriter, call: calls.Call, role: str, *, allowed: bool = True) -> None:
        """Comes before the answer: a call that cannot be recorded is not answered."""
        if call.is_open or time.monotonic() < self._quiet_until.get((call.path, role), 0):
            return
        about = call.seed if isinstance(call, calls.UploadSeeds) else call
        ids = (
            [call.id] if isinstance(call, calls.ExportDevice) else getattr(about, "ids", getattr(about, "targeted", []))
        )
        # Seeds are in the control log already, and an export with --resolve asks for the key of every id in a log.
        named = [] if isinstance(about, calls.SeedCampaign | calls.UnseedCampaign | calls.GetKeys) else ids
        campaign = getattr(about, "campaign", "")
        entry = AuditEntry(
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            call=call.path,
            role=role,
            allowed=allowed,
            # Text in the wrong field may be an id, so only what is, or is to be, a campaign's name is written.
            campaign=campaign[:100] if isinstance(about, calls.SeedCampaign) or _exists(node, campaign) else None,
            ids=len(ids),
            keys=[*_keys_of(node, named), *filter(_is_key, getattr(call, "keys", []))],
        )
        try:
            with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
                file.write(msgspec.json.encode(entry) + b"\n")
        except OSError as error:
            raise UnavailableError(f"The audit log {self._path} cannot be written: {error.strerror}.") from None
        if isinstance(call, calls.GetUpdates | calls.GetAudit):
            self._quiet_until[call.path, role] = time.monotonic() + POLLED_SECONDS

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


def _keys_of(node: ControlWriter, ids: list[str]) -> list[str]:
    return key_texts(node.secret.devices.keys(filter(None, map(canonical_device, ids)))) if ids else []


def _exists(node: ControlWriter, campaign: str) -> bool:
    return bool(campaign) and campaign in node.control.campaigns


def _is_key(text: str) -> bool:
    try:
        parse_key(text)
    except GeosimError:
        return False
    return True
