"""The calls as plain methods, for the Python API and the command line."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self, cast

from streams import answers, calls
from streams.errors import GeosimError
from streams.wall.keys import Secret

Id = str | int


class Client(ABC):
    """An embedded store or a cluster. Both give the same answers."""

    @abstractmethod
    def _ask(self, call: calls.Call) -> Any: ...

    def close(self) -> None:  # noqa: B027 (a connection holds nothing)
        """Lets go of what it holds. Everything acknowledged is stored already."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def status(self) -> answers.Status:
        return cast(answers.Status, self._ask(calls.GetStatus()))

    def keys(self, ids: Iterable[Id]) -> list[str]:
        return cast(list[str], self._ask(calls.GetKeys(_texts(ids))))

    def key(self, device: Id) -> str:
        return self.keys([device])[0]

    def neighbours(self, device: Id, metric: str = "count_w", timing: str = "any", top: int = 10) -> answers.Neighbours:
        """One device's ranked neighbours. `top=0` gives all."""
        return self.neighbours_of([device], metric=metric, timing=timing, top=top)[0]

    def neighbours_of(
        self,
        ids: Iterable[Id] = (),
        *,
        keys: Iterable[str] = (),
        metric: str = "count_w",
        timing: str = "any",
        top: int = 10,
    ) -> list[answers.Neighbours]:
        """A list for each raw id and then each key, scored together."""
        call = calls.GetNeighbours(_texts(ids), _texts(keys), metric, timing, top)
        return cast(list[answers.Neighbours], self._ask(call))

    def seed(
        self,
        campaign: str,
        ids: Iterable[Id],
        *,
        metric: str | None = None,
        timing: str | None = None,
        top: int | None = None,
    ) -> answers.SeedReceipt:
        """Adds seeds to a campaign, which is made if it is new."""
        return cast(answers.SeedReceipt, self._ask(calls.AddSeeds(campaign, _texts(ids), metric, timing, top)))

    def forget(self, ids: Iterable[Id]) -> answers.ForgetReceipt:
        """Erases devices for good."""
        return cast(answers.ForgetReceipt, self._ask(calls.Forget(_texts(ids))))

    def export(self, device: Id) -> answers.Held:
        """Everything held about one device."""
        return cast(answers.Held, self._ask(calls.GetHeld(str(device))))

    def inherit_erasures(self, old: "Client", *, old_secret: str, new_secret: str) -> int:
        """Erases here whatever was forgotten under an earlier secret. Neither secret leaves this process."""
        before, after = Secret(old_secret), Secret(new_secret)
        erasures = cast(answers.ErasureList, old._ask(calls.GetErasures()))
        if erasures.secret != before.fingerprint:
            raise GeosimError("The old secret is not the one that the old store was made with.")
        blocks = after.devices.adopt(bytes.fromhex("".join(erasures.blocks)), before.devices)
        inherited = answers.ErasureList(after.fingerprint, blocks.hex(" ", 16).split())
        return cast(int, self._ask(calls.InheritErasures(inherited)))


def _texts(ids: Iterable[Id]) -> list[str]:
    # One string is one id, not an id for each of its characters.
    return [str(ids)] if isinstance(ids, Id) else list(map(str, ids))
