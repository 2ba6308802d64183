"""The ways in which a dirty request differs from a clean one."""

from typing import NamedTuple


class Flaw(NamedTuple):
    """Every flaw leaves valid JSON with `ts`, `device.ifa` and `device.ip`, which is all a peer reads."""

    share: float
    verdict: str
    device: str = "{0}"
    """A format for the id, as `ip` is for the four numbers of the address."""
    ip: str = "{0}.{1}.{2}.{3}"
    signals: str = '"connectiontype":2,"dnt":0,"lmt":0'
    regs: str = '{"coppa":0}'


NONE = Flaw(0, "accept")
FLAWS = (
    NONE,
    Flaw(16, "opt_out", signals='"connectiontype":2,"dnt":0,"lmt":1'),
    Flaw(4, "opt_out", signals='"connectiontype":2,"dnt":1,"lmt":0'),
    Flaw(22, "opt_out", device="00000000-0000-0000-0000-000000000000"),
    Flaw(2, "opt_out", regs='{"coppa":1}'),
    Flaw(5, "opt_out", regs='{"coppa":0,"us_privacy":"1YYN"}'),
    Flaw(3, "opt_out", regs='{"coppa":0,"gdpr":1}'),
    Flaw(30, "cellular", signals='"connectiontype":6,"dnt":0,"lmt":0'),
    Flaw(3, "unroutable_ip", ip="192.168.{2}.{3}"),
    Flaw(3, "unroutable_ip", ip="10.{1}.{2}.{3}"),
    Flaw(11, "truncated_ip", ip="{0}.{1}.{2}.0"),
    Flaw(1, "malformed", regs="17"),
)
