"""The control log: settings, campaigns, keyed seeds, erasures and loaded files. Everyone reads all of it.

For each subject the highest version wins, and of equal versions the first. A removal is an entry
like any other, so a replayed addition cannot undo it. Only superseded entries are deleted.
"""

import zlib
from collections.abc import Iterable
from typing import TypeVar, cast

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among
from geosim.scoring.experiment import Design
from geosim.scoring.slots import LAST_SLOT
from geosim.streams.model import codec
from geosim.streams.model.entries import Campaign, Entry, Erasure, Groups, HoldoutEntry, Load, Model, Seed, Setup
from geosim.streams.model.plan import Plan
from geosim.streams.store.erasures import Erasures

Message = tuple[bytes, bytes | None]
"""A key and a value, or None to delete the key."""


E = TypeVar("E", bound=Entry)


class _Format(msgspec.Struct):
    format: int


_decode = msgspec.json.Decoder(Entry).decode
_decode_format = msgspec.json.Decoder(_Format).decode


class Control:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._members: dict[str, set[int]] = {}
        self._seeds: dict[str, Keys] = {}
        self._withheld: dict[str, Keys] = {}
        self._erasures = Erasures()
        self._newly_erased: dict[int, int] = {}
        self.revision = 0
        """Goes up with each entry that is news."""

    def read(self, value: bytes) -> None:
        codec.require_format(_decode_format(value).format, "A control record")
        entry = _decode(value)
        if not self._is_news(entry):
            return
        self._entries[entry.subject] = entry
        self.revision += 1
        match entry:
            case Campaign():
                self._members.setdefault(entry.name, set())
            case HoldoutEntry():
                self._withheld.pop(entry.campaign, None)
            case Seed():
                members = self._members.setdefault(entry.campaign, set())
                (members.add if entry.active else members.discard)(int(entry.device, 16))
                self._seeds.pop(entry.campaign, None)
            case Erasure():
                self._newly_erased[int(entry.device, 16)] = entry.version[0]
                if entry.version[0] == LAST_SLOT:
                    self._seeds.clear()

    def messages(self, entries: Iterable[Entry]) -> list[Message]:
        """What to write to the log for these entries: those that are news, then what they supersede."""
        news: dict[str, Entry] = {}
        for entry in entries:
            rival = news.get(entry.subject)
            if self._is_news(entry) and (rival is None or entry.version > rival.version):
                news[entry.subject] = entry
        old = (self._entries[subject] for subject in news if subject in self._entries)
        return [*map(_message, news.values()), *((_message(entry)[0], None) for entry in old)]

    def winning(self, entry: E) -> E:
        """An entry with its version raised above what is known, whatever the clocks say."""
        if self._is_news(entry):
            return entry
        time, offset = self._entries[entry.subject].version
        return msgspec.structs.replace(entry, version=(time, offset + 1))

    @property
    def setup(self) -> Setup | None:
        entry = self._entries.get("setup")
        return entry if isinstance(entry, Setup) else None

    def load(self, source: str) -> Load | None:
        entry = self._entries.get(f"load/{source}")
        return entry if isinstance(entry, Load) else None

    @property
    def model(self) -> tuple[float, ...]:
        entry = self._entries.get("model")
        return entry.weights if isinstance(entry, Model) else ()

    @property
    def campaigns(self) -> list[str]:
        return sorted(name for name in self._members if not self.campaign(name).deleted or len(self.seeds(name)))

    def campaign(self, name: str) -> Campaign:
        """A campaign that only its seeds name has the defaults."""
        entry = self._entries.get(f"campaign/{name}")
        return entry if isinstance(entry, Campaign) else Campaign(name, version=(0, 0))

    def plan(self, campaign: str) -> Plan:
        return self.campaign(campaign).plan

    def holdout(self, campaign: str) -> HoldoutEntry:
        entry = self._entries.get(f"held/{campaign}")
        return entry if isinstance(entry, HoldoutEntry) else HoldoutEntry(campaign, version=(0, 0))

    def design(self, campaign: str) -> Design | None:
        data = b"".join(cast(Groups, self._entries[f"groups/{label}"]).part for label in self.holdout(campaign).groups)
        return codec.decode(data, Design, "A holdout") if data else None

    def withheld(self, campaign: str) -> Keys:
        if campaign not in self._withheld:
            design = self.design(campaign)
            self._withheld[campaign] = design.controls if design else NO_KEYS
        return self._withheld[campaign]

    def seeds(self, campaign: str) -> Keys:
        """The active seeds, sorted. It is the same array for as long as they stay the same."""
        if campaign not in self._seeds:
            members = np.sort(np.fromiter(self._members.get(campaign, ()), np.uint64))
            self._seeds[campaign] = members[~among(members, self.erasures.forgotten)]
        return self._seeds[campaign]

    @property
    def erasures(self) -> Erasures:
        if self._newly_erased:
            self._erasures, self._newly_erased = self._erasures.extended(self._newly_erased), {}
        return self._erasures

    def erasure_blocks(self) -> list[str]:
        return [entry.block for entry in self._entries.values() if isinstance(entry, Erasure) and entry.block]

    def _is_news(self, entry: Entry) -> bool:
        known = self._entries.get(entry.subject)
        return known is None or entry.version > known.version


def _message(entry: Entry) -> Message:
    value = msgspec.json.encode(entry)
    # Rivals of one version need different keys, or compaction would keep the last of them.
    return f"{entry.subject}@{entry.version[0]}.{entry.version[1]}.{zlib.crc32(value):08x}".encode(), value
