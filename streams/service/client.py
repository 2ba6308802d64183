"""The calls as plain methods, for the Python API and the command line."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast

import msgspec

from geosim.streams.model import answers, calls, campaign_answers
from geosim.streams.model.household_answers import HouseholdEvent, HouseholdExplanation, HouseholdMember
from geosim.streams.model.places_answers import Places
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.keys.hashing import Secret
from geosim.streams.wall.rules.typed_ids import without_ids

if TYPE_CHECKING:
    import pyarrow as pa

Id = str | int


class Checks(TypedDict, total=False):
    """What every change to a campaign takes. `calls.CampaignChange` explains them."""

    dry_run: bool
    if_version: int | None


class Client(ABC):
    """An embedded store or a cluster. Both give the same answers."""

    _page_links = 100_000
    """A worker does little else while it scores a page of the graph, so its pages are small."""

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

    def neighbours(self, device: Id, metric: str = "match", timing: str = "any", top: int = 10) -> answers.Neighbours:
        """One device's ranked neighbours. `top=0` gives all."""
        return self.neighbours_of([device], metric=metric, timing=timing, top=top)[0]

    def neighbours_of(
        self,
        ids: Iterable[Id] = (),
        *,
        keys: Iterable[str] = (),
        metric: str = "match",
        timing: str = "any",
        top: int = 10,
    ) -> list[answers.Neighbours]:
        """A list for each raw id and then each key, scored together."""
        call = calls.GetNeighbours(_texts(ids), _texts(keys), metric, timing, top)
        return cast(list[answers.Neighbours], self._ask(call))

    def graph(
        self,
        metric: str = "match",
        timing: str = "any",
        top: int = 10,
        min_strength: float = 0,
        *,
        with_kinds: bool = False,
    ) -> "pa.Table":
        """Every device's links, in memory. `write_graph` serves for a graph of any size."""
        import pyarrow as pa

        from geosim.streams.service.tables import read_stream

        pages = self._graph_pages(calls.GetGraph(metric, timing, top, min_strength, with_kinds))
        return pa.concat_tables(read_stream(page.links) for page in pages)

    def write_graph(
        self,
        path: str | Path,
        metric: str = "match",
        timing: str = "any",
        top: int = 10,
        min_strength: float = 0,
        *,
        with_kinds: bool = False,
        progress: Callable[[float], object] = lambda done: None,
    ) -> answers.GraphReceipt:
        """Writes every device's links to a .parquet or .csv file. `progress` is told the share that is done."""
        from geosim.streams.service.tables import LINKS, LINKS_WITH_KINDS, read_stream, table_writer

        receipt = answers.GraphReceipt(devices=0, links=0)
        with table_writer(Path(path), LINKS_WITH_KINDS if with_kinds else LINKS) as write:
            for page in self._graph_pages(calls.GetGraph(metric, timing, top, min_strength, with_kinds)):
                write(links := read_stream(page.links))
                receipt.devices += page.devices
                receipt.links += len(links)
                progress(page.done)
        return receipt

    def _graph_pages(self, call: calls.GetGraph) -> Iterator[answers.GraphPage]:
        cursor: str | None = ""
        while cursor is not None:
            page = self._ask(msgspec.structs.replace(call, cursor=cursor, page_links=self._page_links))
            yield page
            cursor = page.next

    def households(
        self, ids: Iterable[Id] | None = None, *, keys: Iterable[str] | None = None
    ) -> list[HouseholdMember]:
        """The household of each raw id and then each key, or with neither, of every device in the window."""
        return [member for page in self.household_pages(ids, keys=keys) for member in page]

    def household_pages(
        self, ids: Iterable[Id] | None = None, *, keys: Iterable[str] | None = None
    ) -> Iterator[list[HouseholdMember]]:
        """The same, a part at a time."""
        if ids is not None or keys is not None:
            yield self._ask(
                calls.GetHouseholds(_texts(() if ids is None else ids), _texts(() if keys is None else keys))
            )
            return
        cursor: str | None = ""
        while cursor is not None:
            page = self._ask(calls.GetHouseholdPage(cursor))
            yield page.members
            cursor = page.next

    def write_households(
        self, path: str | Path, ids: Iterable[Id] | None = None, *, keys: Iterable[str] | None = None
    ) -> int:
        """Writes the same to a .parquet or .csv file, and says how many devices that is."""
        from geosim.streams.service.tables import HOUSEHOLDS, household_table, table_writer

        written = 0
        with table_writer(Path(path), HOUSEHOLDS) as write:
            for members in self.household_pages(ids, keys=keys):
                write(household_table(members))
                written += len(members)
        return written

    def explain_household(self, device: Id | None = None, *, key: str | None = None) -> HouseholdExplanation:
        """The members of a device's household, and the links and locations that hold it together."""
        call = calls.ExplainHousehold(_texts([] if device is None else [device]), [] if key is None else [key])
        return cast(HouseholdExplanation, self._ask(call))

    def household_events(self) -> list[HouseholdEvent]:
        """The latest merges and splits, oldest first."""
        return cast(list[HouseholdEvent], self._ask(calls.GetHouseholdEvents()))

    def explain(
        self, ids: Iterable[Id] = (), *, keys: Iterable[str] = (), metric: str = "match", timing: str = "any"
    ) -> campaign_answers.Explanation:
        """The locations behind the link between two devices, given as raw ids, as keys, or one of each."""
        return cast(campaign_answers.Explanation, self._ask(calls.Explain(_texts(ids), _texts(keys), metric, timing)))

    def use_model(self, weights: Iterable[float]) -> None:
        """Scores `match` with weights from `geosim study fit`, or with none, with the shipped ones."""
        self._ask(calls.UseModel(list(map(float, weights))))

    def campaigns(self) -> list[campaign_answers.CampaignSummary]:
        return cast(list[campaign_answers.CampaignSummary], self._ask(calls.ListCampaigns()))

    def seed(
        self, campaign: str, ids: Iterable[Id] = (), *, exclude: Iterable[Id] = (), **settings: Any
    ) -> campaign_answers.SeedReceipt:
        """Adds seeds to a campaign, which is made if it is new. docs/campaigns.md lists the settings."""
        lists = {"ids": _texts(ids), "exclude": _texts(exclude)}
        try:
            call = msgspec.convert({"campaign": campaign, **lists, **settings}, calls.SeedCampaign)
        except msgspec.ValidationError as error:
            raise GeosimError(f"A campaign setting is wrong: {without_ids(str(error))}.") from None
        return cast(campaign_answers.SeedReceipt, self._ask(call))

    def unseed(self, campaign: str, ids: Iterable[Id], **checks: Unpack[Checks]) -> campaign_answers.UnseedReceipt:
        return cast(campaign_answers.UnseedReceipt, self._ask(calls.UnseedCampaign(campaign, _texts(ids), **checks)))

    def delete(self, campaign: str, **checks: Unpack[Checks]) -> campaign_answers.UnseedReceipt:
        return cast(campaign_answers.UnseedReceipt, self._ask(calls.DeleteCampaign(campaign, **checks)))

    def undo(self, campaign: str, **checks: Unpack[Checks]) -> campaign_answers.UnseedReceipt:
        """Takes back the campaign's last change, a deletion too. A second undo redoes it."""
        return cast(campaign_answers.UnseedReceipt, self._ask(calls.UndoCampaign(campaign, **checks)))

    def show(self, campaign: str, *, targeted: Iterable[Id] = ()) -> campaign_answers.CampaignReport:
        """A campaign's size, its reach beyond the seeds and `targeted`, and its size against threshold."""
        return cast(campaign_answers.CampaignReport, self._ask(calls.ShowCampaign(campaign, _texts(targeted))))

    def audience(
        self, campaign: str, *, targeted: Iterable[Id] = (), min_size: int = calls.MIN_AUDIENCE
    ) -> campaign_answers.Members:
        return cast(campaign_answers.Members, self._ask(calls.GetAudience(campaign, _texts(targeted), min_size)))

    def hold_out(
        self,
        campaign: str,
        share: float,
        *,
        random_seed: int | None = None,
        by_household: bool = False,
        dry_run: bool = False,
    ) -> campaign_answers.CampaignSummary:
        """Withholds a share of the seeds, with their neighbourhoods, as controls."""
        call = calls.HoldOut(campaign, share, random_seed, by_household=by_household, dry_run=dry_run)
        return cast(campaign_answers.CampaignSummary, self._ask(call))

    def measure(
        self,
        campaign: str,
        exposures: Iterable[tuple[Id, int]],
        conversions: Iterable[tuple[Id, int]],
        *,
        attribution_days: float = calls.ATTRIBUTION_DAYS,
        by_household: bool = False,
    ) -> campaign_answers.Measurement:
        """Each event is a raw id and a time in epoch milliseconds."""
        seen, bought = ([(str(device), int(ms)) for device, ms in events] for events in (exposures, conversions))
        call = calls.Measure(campaign, seen, bought, attribution_days, by_household)
        return cast(campaign_answers.Measurement, self._ask(call))

    def places(self, city: str | None = None, **settings: Any) -> Places:
        """Spatial preference between the cities held. The settings are those of `calls.GetPlaces`."""
        return cast(Places, self._ask(calls.GetPlaces(city, **settings)))

    def forget(self, ids: Iterable[Id], *, as_given: bool = False) -> answers.ForgetReceipt:
        """Erases devices for good. Unless `as_given`, what looks like a mistake and matches nothing is refused."""
        return cast(answers.ForgetReceipt, self._ask(calls.Forget(_texts(ids), as_given)))

    def export(self, device: Id, *, as_given: bool = False) -> answers.DeviceExport:
        """Everything held about one device."""
        return cast(answers.DeviceExport, self._ask(calls.ExportDevice(str(device), as_given)))

    def inherit_erasures(self, old: "Client", *, old_secret: str, new_secret: str) -> int:
        """Erases here whatever was forgotten under an earlier secret. Neither secret leaves this process."""
        before, after = Secret(old_secret), Secret(new_secret)
        count, cursor = 0, None
        while True:
            page = cast(answers.ErasureList, old._ask(calls.GetErasurePage(cursor)))
            if page.secret != before.fingerprint:
                raise GeosimError("The old secret is not the one that the old store was made with.")
            blocks = after.devices.adopt(bytes.fromhex("".join(page.blocks)), before.devices)
            inherited = answers.ErasureList(after.fingerprint, blocks.hex(" ", 16).split())
            count += cast(int, self._ask(calls.InheritErasures(inherited)))
            if (cursor := page.next) is None:
                return count


def _texts(ids: Iterable[Id]) -> list[str]:
    # One string is one id, not an id for each of its characters.
    return [str(ids)] if isinstance(ids, Id) else list(map(str, ids))
