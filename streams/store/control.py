"""The control log: settings, campaigns, keyed seeds, erasures and loaded files. Everyone reads all of it.

Each entry is about one subject, such as a campaign's settings. For each subject the entry with the highest version
wins, and of equal versions the first. A removal is an entry like any other, so a replayed addition cannot undo it.
Only entries that no longer count are deleted.
"""

import zlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar, cast

import msgspec
import numpy as np

from geosim.scoring.arrays import NO_KEYS, Keys, among
from geosim.scoring.experiment import Design
from geosim.scoring.slots import LAST_SLOT
from geosim.streams.model import codec
from geosim.streams.model.entries import (
    KEYS_AN_ENTRY,
    Campaign,
    Entry,
    Erasure,
    ErasureBatch,
    Groups,
    HoldoutEntry,
    KeyBatch,
    ListCleared,
    Load,
    LoadBatch,
    Model,
    Seed,
    Setup,
    Snapshot,
    StoreWindow,
    excluded_list,
    seeds_list,
)
from geosim.streams.model.keys import key_text
from geosim.streams.model.plan import FORMAT_1_DEFAULTS, Plan
from geosim.streams.store.erasure_log import ErasureLog
from geosim.streams.store.erasures import Erasures
from geosim.streams.store.key_lists import KeyList
from geosim.streams.store.load_history import LoadHistory

Message = tuple[bytes, bytes | None]
"""A key and a value, or None to delete the key."""

_BATCHES_A_PAGE = 5

E = TypeVar("E", bound=Entry)


class _Format(msgspec.Struct):
    format: int


_decode = msgspec.json.Decoder(Entry | Erasure | Load).decode
_decode_format = msgspec.json.Decoder(_Format).decode


def decode_entry(value: bytes) -> Entry:
    try:
        entry: Entry | Erasure | Load = _decode(value)
    except msgspec.ValidationError:
        codec.require_format(_decode_format(value).format, "A control record")
        raise
    codec.require_format(entry.format, "A control record")
    return entry.as_batch() if isinstance(entry, Erasure | Load) else entry


class Control:
    def __init__(self, read_back: Callable[[bytes], Awaitable[bytes]]) -> None:
        """`read_back` gives the value of a record that is too large to keep in memory."""
        self._read_back = read_back
        self._entries: dict[str, Entry] = {}
        self._record_keys: dict[str, bytes] = {}
        self._superseded: set[bytes] = set()
        """The keys of records that are still in the log, although another entry for their subject has won."""
        self._campaigns: set[str] = set()
        self._format_1_seeds: Counter[str] = Counter()
        """How many of each campaign's active seeds were stored in format 1."""
        self._lists: dict[str, KeyList] = {}
        self._lists_with_obsolete_entries: set[str] = set()
        self._seeds: dict[str, Keys] = {}
        self._withheld: dict[str, Keys] = {}
        self.erasure_log = ErasureLog()
        self.loads = LoadHistory()
        self.revision = 0
        """Goes up with each entry that may change a campaign's seeds or settings."""

    def apply(self, key: bytes, value: bytes | None) -> None:
        """Takes the next record of the log."""
        if value is None:
            self._delete(key)
        elif isinstance(entry := decode_entry(value), ErasureBatch):
            self.erasure_log.add(key, entry)
            if entry.slot == LAST_SLOT:
                self._seeds.clear()
                self.revision += 1
        elif self._is_newer(entry):
            self._add(key, entry)
        elif key != self._record_keys[entry.subject]:
            self._superseded.add(key)

    def messages(self, entries: Iterable[Entry]) -> list[Message]:
        """What to write to the log for these entries: the newer ones, then deletions of what they supersede."""
        news: dict[str, Entry] = {}
        for entry in entries:
            rival = news.get(subject := entry.subject)
            if self._is_newer(entry) and (rival is None or entry.version > rival.version):
                news[subject] = entry
        seeded = {entry.campaign for entry in news.values() if isinstance(entry, Seed)}
        news = {entry.subject: entry for entry in self._format_1_plans(seeded)} | news
        old = (self._record_keys[subject] for subject in news if subject in self._record_keys)
        return [*map(_message, news.values()), *((key, None) for key in old)]

    def cleanup(self, first_slot: int) -> list[Message]:
        """What to write to keep the log small. Retractions from before `first_slot` go."""
        packed: list[Message] = []
        deleted = {*self._superseded, *self.erasure_log.expired(first_slot)}
        deleted.update(self._record_keys[subject] for subject in self.loads.obsolete(first_slot))
        for batches, replaced in self.erasure_log.packs(first_slot):
            packed += map(_message, batches)
            deleted.update(replaced)
        for name in list(self._lists_with_obsolete_entries):
            obsolete = self._lists[name].obsolete()
            deleted.update(self._record_keys[entry.subject] for entry in obsolete)
            if not obsolete:
                self._lists_with_obsolete_entries.remove(name)
        return [*packed, *((key, None) for key in sorted(deleted.difference(key for key, _ in packed)))]

    def list_change(
        self, name: str, now_ms: int, *, added: Keys = NO_KEYS, removed: Keys = NO_KEYS, replace: bool = False
    ) -> list[Entry]:
        """The entries that change a list of keys, versioned above all before. With `replace` only `added` remain."""
        known = self._lists.get(name) or KeyList()
        version = max((now_ms, 0), (known.newest[0], known.newest[1] + 1))
        entries: list[Entry] = [
            KeyBatch(name, keys[start : start + KEYS_AN_ENTRY].astype("<u8").tobytes(), present, version=version)
            for present, keys in ((True, added), (False, removed))
            for start in range(0, len(keys), KEYS_AN_ENTRY)
        ]
        # A record of the seeds topic may be dated later than this change, and must still lose to it.
        later = np.fromiter((key for key, seed in known.singles.items() if seed.version >= version), np.uint64)
        is_added = np.isin(later, added)
        is_changed = is_added | np.isin(later, removed) | replace
        for key, active in zip(later[is_changed].tolist(), is_added[is_changed].tolist(), strict=True):
            entries.append(self.winning(Seed(known.singles[key].campaign, key_text(key), active, version=version)))
        return [*entries, ListCleared(name, version=version)] if replace else entries

    def key_list(self, name: str) -> Keys:
        """Sorted, and with any forgotten keys still in it."""
        return self._lists[name].keys if name in self._lists else NO_KEYS

    def winning(self, entry: E) -> E:
        """The entry, with its version raised if need be, so that it wins even if an earlier writer's clock was fast."""
        if self._is_newer(entry):
            return entry
        time, offset = self._entries[entry.subject].version
        return msgspec.structs.replace(entry, version=(time, offset + 1))

    @property
    def setup(self) -> Setup | None:
        entry = self._entries.get("setup")
        return entry if isinstance(entry, Setup) else None

    @property
    def window(self) -> StoreWindow | None:
        entry = self._entries.get("window")
        return entry if isinstance(entry, StoreWindow) else None

    def snapshot(self, shard: int) -> Snapshot | None:
        entry = self._entries.get(f"snapshot/{shard}")
        return entry if isinstance(entry, Snapshot) else None

    @property
    def model(self) -> tuple[float, ...]:
        entry = self._entries.get("model")
        return entry.weights if isinstance(entry, Model) else ()

    @property
    def campaigns(self) -> list[str]:
        return sorted(filter(self.has_campaign, self._campaigns))

    def has_campaign(self, name: str) -> bool:
        """The seeds topic can make a campaign anew after its deletion."""
        return name in self._campaigns and (not self.campaign(name).deleted or len(self.seeds(name)) > 0)

    def campaign(self, name: str) -> Campaign:
        """A campaign with seeds but no stored settings has the defaults of the release that stored those seeds."""
        entry = self._entries.get(f"campaign/{name}")
        stored = entry if isinstance(entry, Campaign) else Campaign(name, version=(0, 0))
        if self._has_own_plan(name):
            return stored
        return msgspec.structs.replace(stored, plan=FORMAT_1_DEFAULTS if self._format_1_seeds[name] else Plan())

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
        if (name := seeds_list(campaign)) not in self._seeds:
            listed = self.key_list(name)
            self._seeds[name] = listed[~among(listed, self.erasures.forgotten)]
        return self._seeds[name]

    def excluded(self, campaign: str) -> Keys:
        return self.key_list(excluded_list(campaign))

    @property
    def erasures(self) -> Erasures:
        return self.erasure_log.current

    async def forgotten_blocks(self, after: str | None) -> tuple[bytes, str | None]:
        """One page of the forgotten keys' AES blocks, and the `after` of the next page if there is one.

        The small batches come first, so none is missed if they are packed while the pages are read.
        """
        left = [key for key in self.erasure_log.full_forgotten() if key.decode() > (after or "")]
        batches = self.erasure_log.small_forgotten() if after is None else []
        for key in left[:_BATCHES_A_PAGE]:
            batches.append(cast(ErasureBatch, decode_entry(await self._read_back(key))))
        following = left[_BATCHES_A_PAGE - 1].decode() if left[_BATCHES_A_PAGE:] else None
        return b"".join(batch.blocks for batch in batches), following

    def _has_own_plan(self, campaign: str) -> bool:
        entry = self._entries.get(f"campaign/{campaign}")
        return isinstance(entry, Campaign) and not (entry.deleted and entry.format == 1)

    def _format_1_plans(self, campaigns: Iterable[str]) -> Iterator[Campaign]:
        """Entries that store the old defaults that format 1 seeds imply, so that they stay when those seeds go."""
        for name in sorted(campaigns):
            if self._format_1_seeds[name] and not self._has_own_plan(name):
                yield self.winning(Campaign(name, FORMAT_1_DEFAULTS, version=(0, 0)))

    def _count_format_1_seed(self, entry: Entry, change: int) -> None:
        if entry.format == 1 and isinstance(entry, Seed) and entry.active:
            self._format_1_seeds[entry.campaign] += change

    def _add(self, key: bytes, entry: Entry) -> None:
        subject = entry.subject
        self._count_format_1_seed(entry, 1)
        if subject in self._record_keys:
            self._count_format_1_seed(self._entries[subject], -1)
            self._superseded.add(self._record_keys[subject])
        self._entries[subject], self._record_keys[subject] = entry, key
        self.revision += not isinstance(entry, LoadBatch | Snapshot | StoreWindow)
        match entry:
            case Campaign():
                self._campaigns.add(entry.name)
            case HoldoutEntry():
                self._withheld.pop(entry.campaign, None)
            case Seed():
                self._campaigns.add(entry.campaign)
                self._changed_list(entry).add_single(entry)
            case KeyBatch():
                self._changed_list(entry).add_batch(entry)
            case LoadBatch():
                self.loads.add(entry)
            case ListCleared():
                self._changed_list(entry).clear(entry.version)

    def _delete(self, key: bytes) -> None:
        self.erasure_log.delete(key)
        self._superseded.discard(key)
        subject = key.rpartition(b"@")[0].decode(errors="replace")
        if self._record_keys.get(subject) == key:
            del self._record_keys[subject]
            self._count_format_1_seed(self._entries[subject], -1)
            if isinstance(entry := self._entries.pop(subject), Seed | KeyBatch):
                self._changed_list(entry).delete(entry)
            elif isinstance(entry, LoadBatch):
                self.loads.delete(subject)

    def _changed_list(self, entry: Seed | KeyBatch | ListCleared) -> KeyList:
        name = seeds_list(entry.campaign) if isinstance(entry, Seed) else entry.name
        listed = self._lists.get(name) or self._lists.setdefault(name, KeyList())
        self._seeds.pop(name, None)
        if isinstance(entry, ListCleared) or entry.version < listed.cleared:
            self._lists_with_obsolete_entries.add(name)
        return listed

    def _is_newer(self, entry: Entry) -> bool:
        known = self._entries.get(entry.subject)
        return known is None or entry.version > known.version


def _message(entry: Entry) -> Message:
    value = msgspec.json.encode(entry)
    # Two entries of one subject and version need different keys, or compaction would keep the last and not the first.
    return f"{entry.subject}@{entry.version[0]}.{entry.version[1]}.{zlib.crc32(value):08x}".encode(), value
