"""The outputs that both runners drive."""

from typing import Any

from geosim.streams.outputs.audiences import Audiences
from geosim.streams.outputs.neighbours import NeighbourLists
from geosim.streams.outputs.output import Output

OUTPUTS: tuple[type[Output[Any]], ...] = (NeighbourLists, Audiences)
"""Each comes after the one that it follows."""
