"""The status of a whole store or cluster, from the reports of all its shards."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from geosim.streams.model.answers import Status
from geosim.streams.model.settings import Settings, window_text
from geosim.streams.model.sightings import Verdict
from geosim.streams.store.control import Control
from geosim.streams.store.shards import ShardReport

PROXIED_DEVICES, DEVICES_AN_ADDRESS = 100, 20
"""An exchange with so many devices in all, and so many for each address, is not giving the devices' own addresses."""


def summarise(
    shards: Sequence[ShardReport], control: Control, settings: Settings, lag: int = 0, notices: Iterable[str] = ()
) -> Status:
    exchanges: dict[str, Counter[str]] = {}
    for shard in shards:
        for name, counts in shard.exchanges.items():
            exchanges.setdefault(name, Counter()).update(counts)
    for name, verdict in control.loads.unfinished_lines():
        exchanges.setdefault(name, Counter())[verdict.label] += 1
    total = sum(exchanges.values(), Counter[str]())
    censuses = [shard.census for shard in shards]
    return Status(
        read=total.total(),
        accepted=total[Verdict.ACCEPT.label],
        dropped={reason.label: total[reason.label] for reason in Verdict if reason and total[reason.label]},
        devices=sum(census.devices for census in censuses),
        locations=sum(census.locations for census in censuses),
        edges=sum(census.edges for census in censuses),
        visits=sum(census.visits for census in censuses),
        lag=lag,
        crowded_locations=sum(len(census.crowded) for census in censuses),
        over_limit_devices=sum(len(census.over_limit) for census in censuses),
        seeds=sum(len(control.seeds(campaign)) for campaign in control.campaigns),
        window=window_text(settings.window),
        exchanges={name: dict(counts) for name, counts in sorted(exchanges.items()) if counts},
        notices=list(dict.fromkeys([*notices, *_proxy_notices(shards, settings)])),
    )


def _proxy_notices(shards: Sequence[ShardReport], settings: Settings) -> Iterator[str]:
    if settings.wall.get("location", "ip") != "ip" or settings.wall.get("location_bits", 64) < 32:
        return  # Such locations are meant to be shared.
    for name in sorted({name for shard in shards for name in shard.senders if name}):
        devices, addresses = map(sum, zip(*(shard.senders.get(name, (0, 0)) for shard in shards), strict=True))
        if devices >= max(PROXIED_DEVICES, DEVICES_AN_ADDRESS * addresses):
            yield (
                f"The exchange {name} sends its traffic from a few addresses (about {max(addresses, 1):,.0f}), which "
                "are probably its own servers' or a proxy's. They say nothing about who lives together: ask it for "
                "the devices' addresses, or leave it out with --allow-exchange."
            )
