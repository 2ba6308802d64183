"""Which device each text that a user gives stands for, judged by its shape and by what the store holds."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from geosim.scoring.arrays import Ints, Keys, Mask, among
from geosim.streams.model.keys import is_key, parse_keys
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.runtime.tasks import yield_to_loop
from geosim.streams.service.node import Node
from geosim.streams.store.graph import ShardedGraph
from geosim.streams.wall.keys.hashing import keys_of
from geosim.streams.wall.rules.ids import NAMESPACES, canonical_device, device_forms
from geosim.streams.wall.rules.typed_ids import Mistake, likely_mistake, unwrapped

IDS_AT_ONCE = 20_000
_MOST_GUESSES = 1_000_000
"""Ids that are not held, times the prefixes that are tried on them."""


class Identified(NamedTuple):
    ids: list[str]
    """The canonical id for each text. It is empty for one that is blank, zeroed or a placeholder."""
    mistakes: dict[int, Mistake]
    """By position: the texts that look like something else, and that nothing in the store shows to be ids."""

    def require_all(self, outcome: str) -> None:
        """`outcome` says what a refusal means, such as "nothing was erased"."""
        if "" in self.ids:
            raise GeosimError(
                f"Id number {self.ids.index('') + 1} is no usable device id (it is empty, zeroed or a placeholder), "
                f"so {outcome}."
            )
        self.require_no_mistakes(outcome, "Id")

    def require_no_mistakes(self, outcome: str, noun: str) -> None:
        if self.mistakes:
            first, others = min(self.mistakes), len(self.mistakes) - 1
            which = f"{noun} number {first + 1}" + (f" (with {others:,} more)" if others else "")
            raise GeosimError(
                f"{which} matches no device, so {outcome}. It looks like {self.mistakes[first].singular}. If your "
                "events do spell ids like this, ask for them to be taken as given (as-given)."
            )


class Forms(NamedTuple):
    """Some ids, each followed by the hashed forms under which it may also arrive."""

    blocks: bytes
    keys: Keys
    firsts: Ints
    """Where each id's own key is."""


async def all_forms(node: Node, ids: Sequence[str]) -> AsyncIterator[Forms]:
    for start in range(0, len(ids), IDS_AT_ONCE):
        forms = list(map(device_forms, ids[start : start + IDS_AT_ONCE]))
        blocks = node.secret.devices.blocks(chain.from_iterable(forms))
        yield Forms(blocks, keys_of(blocks), np.cumsum([0, *map(len, forms[:-1])]))
        await yield_to_loop()


async def identify(node: Node, graph: ShardedGraph | None, texts: Sequence[str], *, as_given: bool) -> Identified:
    """With no graph, as while a shard recovers, only ids that are beyond doubt can be identified."""
    ids: list[str] = []
    mistakes: dict[int, Mistake] = {}
    proven: set[Mistake | None] = set()
    strangers: list[int] = []
    for start in range(0, len(texts), IDS_AT_ONCE):
        given = texts[start : start + IDS_AT_ONCE]
        bare = given if as_given else list(map(unwrapped, given))
        ids += map(_canonical, bare)
        if as_given:
            continue
        known = await _known(node, graph, ids[start:])
        for at, (text, is_known) in enumerate(zip(bare, known.tolist(), strict=True), start):
            if not ids[at]:
                continue
            mistake = likely_mistake(text)
            if is_known:
                proven.add(mistake)
            else:
                strangers.append(at)
                if mistake := mistake or (Mistake.KEY if is_key(text) else None):
                    mistakes[at] = mistake
        await yield_to_loop()

    for at, device in (await _under_other_names(node, graph, texts, strangers)).items():
        ids[at] = device
        mistakes.pop(at, None)
    # Where one digest is held as an id, the events carry digests, and the others are merely absent.
    proven.discard(Mistake.BROKEN_UUID)
    mistakes = {at: mistake for at, mistake in mistakes.items() if mistake not in proven}
    if graph is None and mistakes:
        raise UnavailableError(
            f"Id number {min(mistakes) + 1} cannot be checked while a shard recovers, and may be "
            f"{mistakes[min(mistakes)].singular}. Try again shortly, or ask for it to be taken as given (as-given)."
        )
    # Android ids are 16 hex digits too, so only the key of something that is held counts as a key.
    maybe_keys = [at for at, mistake in mistakes.items() if mistake is Mistake.KEY]
    are_keys = await _holds(node, graph, parse_keys(ids[at] for at in maybe_keys))
    for at in np.array(maybe_keys)[~are_keys].tolist():
        del mistakes[at]
    return Identified(ids, mistakes)


async def _under_other_names(
    node: Node, graph: ShardedGraph | None, texts: Sequence[str], strangers: list[int]
) -> dict[int, str]:
    """Those of the unknown texts that are known with their quotes, or as a cookie id or a digest."""
    if graph is None or not strangers:
        return {}
    exchanges = {""}
    with suppress(UnavailableError):  # The status needs every worker, and reads need only a copy of each shard.
        exchanges.update((await node.status()).exchanges)
    prefixes = ["", "buyeruid:", "dpidsha1:", "dpidmd5:", *(f"userid:{name}:" for name in sorted(exchanges))]
    # A UUID is the likeliest to be just what it seems, so UUIDs are the ones that go without.
    strangers = sorted(strangers, key=lambda at: len(texts[at]) == 36)[: _MOST_GUESSES // len(prefixes)]
    found: dict[int, str] = {}
    for start in range(0, len(strangers), IDS_AT_ONCE):
        bare = {at: unwrapped(texts[at]) for at in strangers[start : start + IDS_AT_ONCE]}
        bare = {at: text for at, text in bare.items() if not text.startswith(NAMESPACES)}
        for prefix in prefixes:
            guesses = [_canonical(prefix + text if prefix else texts[at]) for at, text in bare.items()]
            known = await _known(node, graph, guesses)
            found = {at: guess for at, guess, hit in zip(bare, guesses, known.tolist(), strict=True) if hit} | found
            await yield_to_loop()
    return found


def _canonical(text: str) -> str:
    """The text itself where it is canonical, which saves a copy of a long list."""
    device = canonical_device(text) or ""
    return text if device == text else device


async def _known(node: Node, graph: ShardedGraph | None, ids: list[str]) -> Mask:
    return await _holds(node, graph, node.secret.devices.keys(ids))


async def _holds(node: Node, graph: ShardedGraph | None, keys: Keys) -> Mask:
    """Held, or erased before: a repeated erasure must succeed as the first did."""
    erased = among(keys, node.control.erasures.forgotten)
    return erased if graph is None else erased | await graph.holds(keys)
