"""What can be varied in generated traffic: how people live, and how their requests are written."""

from dataclasses import asdict, dataclass


def _check(settings: "Homes | Mix", *, amounts: tuple[str, ...]) -> None:
    """Every setting that is not one of `amounts` is a share."""
    for name, value in asdict(settings).items():
        if name in amounts and value <= 0:
            raise ValueError(f"{name} must be positive.")
        if name not in amounts and not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1.")


@dataclass(frozen=True, kw_only=True)
class Homes:
    """People who live in homes, go to work, visit each other and carry some of their devices along."""

    people_a_home: float = 2.0
    sessions_a_day: float = 2.5
    """Of the median phone. One phone in six has over twice as many, and one in six under half."""
    computers: float = 0.55
    """The share of people who have one, as `tablets` is."""
    tablets: float = 0.25
    tvs: float = 0.7
    """The share of homes that have one."""
    office_computers: float = 0.03
    """The share of computers that never leave their owner's office."""
    together: float = 0.2
    """The share of sessions that another of the owner's devices joins within ten minutes."""
    workers: float = 0.55
    """The share of people who go to an office on most weekdays."""
    visiting: float = 0.05
    """The share of evenings that a person spends in another home."""
    travelling: float = 0.04
    """The share of days that a person spends at a hotel."""
    gateways: float = 0.06
    """The share of a phone's sessions indoors that go through its carrier's gateway, unlabelled. Outdoors, all do."""
    lease_days: float = 30
    """How long the median home keeps its IPv4 address, which then usually passes to another home."""
    bots: float = 0.003
    """The share of devices that are bots, each session of which comes from another home's address."""
    relayed: float = 0.01
    """The share of sessions sold by the exchange `relay`, which gives its servers' addresses as the device's."""
    resold: float = 0.2
    """The share of sessions whose auctions run on two or three exchanges."""

    def __post_init__(self) -> None:
        _check(self, amounts=("people_a_home", "sessions_a_day", "lease_days"))


@dataclass(frozen=True, kw_only=True)
class Mix:
    """By default, only apps with an IFA and an IPv4 address."""

    publishers: int = 400
    browsers: float = 0
    """The share of requests from sites, which have a `buyeruid` and `eids` but no IFA."""
    cleared_cookies: float = 0
    """The share of browsers that get a new id every 3 to 24 days."""
    ipv6: float = 0
    """The share of requests that have only an IPv6 address."""
    both_addresses: float = 0
    """The share of IPv4 requests, from a network that has IPv6 too, that give both."""
    iso_times: float = 0
    """The share of requests whose `ts` is ISO 8601."""
    supply_chains: float = 0
    tcf: float = 0.7
    """The share of privacy strings that are the device's own TCF string. The others are from the US."""
    us_signals: int = 4
    """How many different ones there are. All but the first four are GPP strings, of which there are 65,536."""

    def __post_init__(self) -> None:
        _check(self, amounts=("publishers", "us_signals"))


HOMES = Homes()
APPS_ONLY = Mix()
BID_STREAM = Mix(
    publishers=150_000,
    browsers=0.35,
    cleared_cookies=0.12,
    ipv6=0.35,
    both_addresses=0.3,
    iso_times=2 / 7,
    supply_chains=1,
    tcf=3 / 8,
    us_signals=3_000,
)
"""With `consent=0.53`, a fifth of these requests have a TCF string and a third have a GPP string."""
