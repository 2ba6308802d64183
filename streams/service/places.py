"""The analyses on what a store or a cluster holds."""

import asyncio

from geosim.scoring.places.flows import Flows
from geosim.streams.analysis.places.analysis import analyse
from geosim.streams.analysis.places.atlas import Atlas
from geosim.streams.analysis.places.sections import sections
from geosim.streams.model.calls import GetPlaces
from geosim.streams.model.limits import MOST_CITY_LISTS
from geosim.streams.model.places_answers import MIN_DEVICES, Places
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.service.node import Node


async def places(node: Node, call: GetPlaces) -> Places:
    if call.min_devices < MIN_DEVICES:
        raise GeosimError(f"--min-devices cannot be under {MIN_DEVICES} for a store or a cluster.")
    if len(call.lists) > MOST_CITY_LISTS:
        raise GeosimError(f"The limit for one call is {MOST_CITY_LISTS:,} lists of cities.")
    flows = Flows(*await (await node.graph()).city_flows(call.min_visits))
    if not len(flows.records):
        raise GeosimError(
            f"No device has {call.min_visits:,} visits to cities (--min-visits); "
            "only events taken in with --live-cities have a city."
        )

    def work() -> Places:
        found = analyse(flows, call, Atlas())
        if call.sections:
            found.sections = sections(found)
        return found

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:  # The embedded store runs without one.
        return work()
    return await loop.run_in_executor(None, work)
