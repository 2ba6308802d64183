import asyncio
import logging

from geosim.streams.runtime import stalls
from geosim.streams.runtime.stalls import Stall


def test_only_a_wait_that_lasts_is_listed_and_it_is_logged_once(monkeypatch, caplog):
    monkeypatch.setattr(stalls, "STALL_SECONDS", 0)
    caplog.set_level(logging.INFO, "geosim")

    async def wait():
        with Stall("kafka") as brief:
            brief.begin("Brief.")
        with Stall("kafka") as one, Stall("kafka") as other:
            one.begin("No leader.")
            other.begin("No leader.")
            await asyncio.sleep(0.01)
            assert (stalls.lasting("kafka"), stalls.lasting("scoring")) == (["No leader."], [])
        assert stalls.lasting("kafka") == []

    asyncio.run(wait())
    assert caplog.messages == ["Stalled for 0 seconds. No leader.", "Nothing waits for Kafka any more."]
