"""Where the knowledge comes from that two devices are one person's."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from geosim.scoring.arrays import Keys, ranks
from geosim.scoring.studies import labels
from geosim.scoring.studies.labels import Labelled
from geosim.scoring.studies.memory import MemoryGraph
from geosim.scoring.visits import Visits
from geosim.streams.analysis.studies.data import Data, exchange_label
from geosim.streams.analysis.studies.inputs import read_pairs
from geosim.streams.runtime.errors import GeosimError

WORDING = {
    "temporal": "Each device is cut in two at its middle active day.",
    "random": "Each device's visits are dealt at random to two halves, which flatters every metric.",
    "interleaved": "Each device's active days are dealt in turn to two halves.",
    "uneven": f"Each device gives {labels.UNEVEN_SHARE:.0%} of its active days, at random, to a second one.",
    "ifa": "An id seen on several exchanges is taken as one device on each.",
    "pairs": "The file of pairs says which devices are one person's.",
}


@dataclass(frozen=True)
class Truth:
    how: str
    labelled: Labelled
    exchanges: dict[str, Keys]
    """The devices of each exchange, if that is how they were cut."""

    def warning(self, timing: str) -> str | None:
        """Why these twins cannot show what the timing asks, if they cannot."""
        if timing in ("day", "slot") and self.how in ("temporal", "interleaved", "uneven"):
            return (
                f"The {self.how} split never gives one day to both halves of a device, so no twins can be linked under "
                f"the timing `{timing}`, however good it is for real devices. Use --pairs, or --split ifa."
            )
        if timing != "any" and not self.labelled.graph.visits.slot.any():
            return f"These visits have no times, so nothing is linked under the timing `{timing}`. Use --timing any."
        return None


def truth(data: Data, split: str | None, pairs: Path | None, chance: np.random.Generator) -> Truth:
    """With neither a split nor pairs, dated visits are split by time and others at random."""
    dated = bool(data.visits.slot.any())
    if pairs:
        found = Truth("pairs", labels.paired(data.graph, *read_pairs(pairs, data.keying())), {})
        lack = f"No pair of {pairs} has both its devices in the data."
    elif split == "ifa":
        found = _by_exchange(data)
        lack = "No id was seen on two exchanges, so choose another --split."
    else:
        how = split or ("temporal" if dated else "random")
        if how != "random" and not dated:
            raise GeosimError(f"The {how} split needs times, and these visits have none: use --split random.")
        found = Truth(how, labels.split(data.graph, how, chance), {})
        lack = "No device has visits enough to split." if how == "random" else _ONE_DAY
    if not len(found.labelled.egos):
        raise GeosimError(lack)
    return found


_ONE_DAY = "No device was seen on days enough to split by them: use --split random."


def _by_exchange(data: Data) -> Truth:
    if not data.exchanges:
        raise GeosimError("--split ifa needs files whose events name their exchange; a store has merged them.")
    parts, ids, exchanges = [], [], {}
    for number, (name, (visits, _)) in enumerate(data.exchanges.items()):
        # An over-limit id stays whole, so that no part of it slips under the limit.
        part = number * ~np.isin(visits.key, data.graph.over_limit)
        parts.append(replace(visits, key=labels.instance(visits.key, part)))
        ids.append(visits.fanout()[0])
        exchanges[exchange_label(name)] = labels.instance(ids[-1], np.full(len(ids[-1]), number))
    graph = MemoryGraph(Visits.join(parts).folded(), data.limits)
    labelled = Labelled.of(graph, np.concatenate(list(exchanges.values())), ranks(np.concatenate(ids))[1])
    return Truth("ifa", labelled, {name: np.sort(devices) for name, devices in exchanges.items()})
