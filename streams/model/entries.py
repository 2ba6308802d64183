"""The entries of the control log. For each subject the highest version wins, and of equal versions the first."""

from collections.abc import Sequence

import mmh3
import msgspec
import numpy as np

from geosim.scoring.arrays import Keys
from geosim.scoring.slots import LAST_SLOT
from geosim.streams.model import codec
from geosim.streams.model.answers import Receipt
from geosim.streams.model.campaign_answers import Holdout
from geosim.streams.model.loads import LoadedFile
from geosim.streams.model.plan import Plan
from geosim.streams.model.settings import Settings
from geosim.streams.model.sightings import Verdict

Version = tuple[int, int]
"""A request's time in milliseconds, then its offset in the seeds topic."""
KEYS_AN_ENTRY = 40_000
"""This many keys fit one Kafka message as base64, even with an erasure's `tails`."""


class _Entry(msgspec.Struct, frozen=True, kw_only=True, gc=False, tag_field="kind", tag=str.lower):
    version: Version
    format: int = codec.FORMAT


class Setup(_Entry, frozen=True):
    settings: Settings
    log: str
    """The id of the row topic, which tells one cluster from another."""

    @property
    def subject(self) -> str:
        return "setup"


class Model(_Entry, frozen=True):
    weights: tuple[float, ...]
    """The weights of the `match` metric, in place of the shipped ones."""

    @property
    def subject(self) -> str:
        return "model"


class Previous(msgspec.Struct, frozen=True):
    """A campaign before its last change."""

    existed: bool
    plan: Plan
    list_sizes: tuple[int, ...]
    """How many seeds the change added and removed, and then exclusions. The keys are in lists of their own."""


class Campaign(_Entry, frozen=True):
    name: str
    plan: Plan = Plan()
    deleted: bool = False
    number: int = 1
    """The version that users see. Each change by a call adds one."""
    changes: tuple[str, ...] = ()
    """A random label for each of the latest changes, by which its writer knows that it won."""
    previous: Previous | None = None

    @property
    def subject(self) -> str:
        return f"campaign/{self.name}"


class HoldoutEntry(_Entry, frozen=True, tag="held"):
    campaign: str
    holdout: Holdout | None = None
    groups: tuple[str, ...] = ()
    """The labels of the parts of the holdout's design."""

    @property
    def subject(self) -> str:
        return f"held/{self.campaign}"


class Groups(_Entry, frozen=True):
    label: str
    part: bytes

    @property
    def subject(self) -> str:
        return f"groups/{self.label}"


class Seed(_Entry, frozen=True):
    """One record of the seeds topic."""

    campaign: str
    device: str
    active: bool

    @property
    def subject(self) -> str:
        return f"seed/{self.campaign}/{self.device}"


class KeyBatch(_Entry, frozen=True):
    """Keys that join or leave a list, such as a campaign's seeds."""

    name: str
    keys: bytes
    present: bool

    @property
    def subject(self) -> str:
        return f"keys/{self.name}/{self.version[0]}.{self.version[1]}.{self.present:d}.{_content_hash(self.keys)}"

    @property
    def devices(self) -> Keys:
        return np.frombuffer(self.keys, "<u8")


class ListCleared(_Entry, frozen=True):
    """No entry of the list with a lower version counts, so a replayed one cannot come back."""

    name: str

    @property
    def subject(self) -> str:
        return f"cleared/{self.name}"


class ErasureBatch(_Entry, frozen=True, kw_only=True):
    """Devices whose rows are erased up to and including a slot: LAST_SLOT if they are forgotten."""

    version: Version = (0, 0)
    slot: int
    keys: bytes
    tails: bytes = b""
    """A key is half of an AES block. These are the other halves, needed to carry erasures over to a new secret."""

    @property
    def subject(self) -> str:
        return f"erased/{self.slot}/{_content_hash(self.keys)}"

    def __len__(self) -> int:
        return len(self.keys) // 8

    @property
    def devices(self) -> Keys:
        return np.frombuffer(self.keys, "<u8")

    @property
    def blocks(self) -> bytes:
        return np.stack([self.devices.astype(">u8").view("<u8"), np.frombuffer(self.tails, "<u8")], 1).tobytes()

    @staticmethod
    def forgetting(blocks: bytes) -> list["ErasureBatch"]:
        """Takes 16 bytes for each key, as `Hasher.blocks` gives them."""
        return ErasureBatch._split(LAST_SLOT, np.frombuffer(blocks, ">u8")[::2], np.frombuffer(blocks, "<u8")[1::2])

    @staticmethod
    def retracting(devices: Keys, slot: int) -> list["ErasureBatch"]:
        return ErasureBatch._split(slot, devices, devices[:0])

    @staticmethod
    def packed(batches: Sequence["ErasureBatch"]) -> list["ErasureBatch"]:
        """Packs batches of one slot into as few as possible, with each key once."""
        devices, first = np.unique(np.frombuffer(b"".join(one.keys for one in batches), "<u8"), return_index=True)
        tails = np.frombuffer(b"".join(one.tails for one in batches), "<u8")
        return ErasureBatch._split(batches[0].slot, devices, tails[first] if len(tails) else tails)

    @staticmethod
    def _split(slot: int, devices: Keys, tails: Keys) -> list["ErasureBatch"]:
        parts = (slice(start, start + KEYS_AN_ENTRY) for start in range(0, len(devices), KEYS_AN_ENTRY))
        return [
            ErasureBatch(slot=slot, keys=devices[part].astype("<u8").tobytes(), tails=tails[part].tobytes())
            for part in parts
        ]


class Erasure(_Entry, frozen=True):
    """One erased key, as format 1 stores it. Its version starts with the last slot that it covers."""

    device: str
    block: str | None = None

    def as_batch(self) -> ErasureBatch:
        key, tail = bytes.fromhex(self.device)[::-1], bytes.fromhex(self.block or "")[8:]
        return ErasureBatch(slot=self.version[0], keys=key, tails=tail)


class SnapshotPart(msgspec.Struct, frozen=True, array_like=True):
    """A run or a manifest in the snapshots topic: the records with its label, between two offsets."""

    run: int
    label: str
    records: int
    start: int
    end: int
    written_at: int


class Snapshot(_Entry, frozen=True):
    """A shard as it was at an offset of the row topic. Its version is one more than that of the last."""

    shard: int
    offset: int
    epoch: int
    taken_at: int
    topic_id: str
    """The id of the snapshots topic."""
    parts: tuple[SnapshotPart, ...]

    @property
    def subject(self) -> str:
        return f"snapshot/{self.shard}"

    @property
    def start(self) -> int:
        return min(part.start for part in self.parts)

    @property
    def end(self) -> int:
        return max(part.end for part in self.parts)


class StoreWindow(_Entry, frozen=True):
    """Where an embedded store's window ends, and what that was worked out from."""

    last_slot: int
    rows_by_slot: dict[int, int]
    has_expired_rows: bool

    @property
    def subject(self) -> str:
        return "window"


class LoadBatch(_Entry, frozen=True):
    """Files that are being loaded, or have been."""

    label: str
    options: dict[str, str]
    """What they were read with, where that is not the default."""
    files: list[LoadedFile]
    until: int
    """Once the window starts after this slot, the batch may go: its files' events would all be late."""

    @property
    def subject(self) -> str:
        return f"load/{self.label}"


class Load(_Entry, frozen=True):
    """One loaded file, as format 1 stores it. It has no size, so the file is known only while it stays the same."""

    source: str
    options: dict[str, str]
    attempt: int
    receipt: Receipt | None = None

    def as_batch(self) -> LoadBatch:
        file = LoadedFile(self.source, attempt=self.attempt)
        if self.receipt:
            counts = self.receipt.dropped | {Verdict.ACCEPT.label: self.receipt.accepted}
            file = msgspec.structs.replace(file, end=0, counts=[counts.get(verdict.label, 0) for verdict in Verdict])
        return LoadBatch(self.source, self.options, [file], LAST_SLOT, version=self.version)


Entry = (
    Setup
    | Model
    | Campaign
    | HoldoutEntry
    | Groups
    | Seed
    | KeyBatch
    | ListCleared
    | ErasureBatch
    | Snapshot
    | StoreWindow
    | LoadBatch
)


def seeds_list(campaign: str) -> str:
    """The name of the list that holds a campaign's seeds."""
    return f"seeds/{campaign}"


def excluded_list(campaign: str) -> str:
    """The name of the list of those who are never in a campaign's audience."""
    return f"excluded/{campaign}"


def _content_hash(keys: bytes) -> str:
    return mmh3.mmh3_x64_128_digest(keys).hex()
