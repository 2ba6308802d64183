"""Names that look like a privacy signal's, such as `is_lat`. Their meaning is not known, so they are never guessed."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from geosim.streams.wall.reading.naming.choosing import mapped_positions
from geosim.streams.wall.reading.naming.names import IGNORED, Naming, parsed
from geosim.streams.wall.rules.privacy import flag

PERMISSION = "allow_user_data_collection"
_PATTERNS = {
    "coppa": r"coppa|tfcd|tfua|child ?directed|under ?age|is (child|minor|kid)|age restricted",
    "gpp_sid": r"gpp ?(sids?|sections?)",
    "gpp": r"gpp",
    "us_privacy": r"us ?privacy|usp|ccpa|cpra",
    "lmt": r"lmt|is ?lat|lat (flag|enabled|on|status|state)|limit(ed)? ?(ad ?)?tracking|tracking (limited|disabled)"
    r"|opt(ed)? ?out|do ?not ?(sell|share)",
    "dnt": r"dnt|do ?not ?(track|target)|no ?track|npa|non ?personali[sz]ed|rdp|restrict(ed)? data processing",
    "atts": r"atts?|tracking (authori[sz]ation|status|transparency)",
    PERMISSION: r"opt(ed)? ?in|consent ed|(has|is) consent|consent (given|granted|flag)"
    r"|ad (personali[sz]ation|user data)"
    r"|(tracking|personali[sz]ation|ads) ?(enabled|allowed)|(allow|can) (ad )?track(ing)?|personali[sz]ed ads",
    "consent": r"(eu ?)?consent|tcf(v?2)?|tc string",
    "gdpr": r"gdpr",
    "gpc": r"gpc|privacy(?! (policy|url|link|sandbox))",
}
"""The words that suggest each field. The first that fits counts."""
_WORDS = {field: re.compile(rf"\b({pattern})\b") for field, pattern in _PATTERNS.items()}
_RUN_TOGETHER = re.compile(r"coppa|gdpr|ccpa|usprivacy|consent|optout|optedout|donot(sell|track)|limit(ed)?adtracking")
"""Words that are still plain to see where a warehouse has put a name in lower case, as in `contentcoppaflag`."""
_WORD_ENDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def words(name: str) -> str:
    """`isLAT` and `is_lat` are both `is lat`."""
    return _WORD_ENDS.sub(" ", name).strip().lower()


@lru_cache(maxsize=8192)
def resembled_signal(name: str) -> str | None:
    spelled = _RUN_TOGETHER.sub(r" \g<0> ", words(name))
    spelled = " ".join(spelled.split())
    return next((field for field, pattern in _WORDS.items() if pattern.search(spelled)), None)


def unread_signals(names: Sequence[str], read: Collection[int], naming: Naming) -> dict[int, str]:
    """The field that each column resembles, among those that are neither read nor dismissed."""
    passed = {*read, *mapped_positions(IGNORED, names, naming)}
    found = {}
    for at, given in enumerate(names):
        if at not in passed and not (name := parsed(given)).is_object:
            field = name.field if name.field in _WORDS else resembled_signal(given)
            if field and naming.mapped.get(field) != "":
                found[at] = field
    return found


def may_refuse(field: str, value: object) -> bool:
    """Whether the value under a name that resembles a field is a flag that reads as a refusal."""
    if field == "atts":
        return str(value).lower() in ("0", "1", "2", "false", "denied", "restricted")
    return flag(value) is (field not in (PERMISSION, "consent"))
