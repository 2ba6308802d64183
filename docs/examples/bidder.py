"""A bidder that bids on members of geosim's audiences, and passes on everyone else.

GEOSIM_DEVICE_SECRET=$(geosim device-secret) python docs/examples/bidder.py localhost:9092

Each exchange posts to /bid/NAME, with the name that geosim's workers know it by. A `user.id` means
something only within its exchange, so the matcher needs that name to find such a member.
"""

import argparse
import json
import os

from aiohttp import web

import geosim

PRICE = 1.5


def bidder(matcher: geosim.Matcher) -> web.Application:
    async def bid(request: web.Request) -> web.Response:
        body = await request.read()
        if not (campaigns := matcher.match(body, request.match_info.get("exchange", ""))):
            return web.Response(status=204)  # OpenRTB's "no bid"
        auction = json.loads(body)
        bids = [{"id": imp["id"], "impid": imp["id"], "price": PRICE, "cid": campaigns[0]} for imp in auction["imp"]]
        return web.json_response({"id": auction["id"], "seatbid": [{"bid": bids}]})

    app = web.Application()
    app.router.add_post("/bid", bid)
    app.router.add_post("/bid/{exchange}", bid)
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("broker")
    parser.add_argument("--prefix", default="geosim")
    parser.add_argument("--port", type=int, default=8080)
    options = parser.parse_args()
    with geosim.Matcher(options.broker, os.environ["GEOSIM_DEVICE_SECRET"], prefix=options.prefix) as matcher:
        web.run_app(bidder(matcher), host="127.0.0.1", port=options.port)
