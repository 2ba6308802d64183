"""Small logs as files hold them."""

import json

TIME = 1_780_000_000


def rows(start, stop):
    """Each of these devices is seen once, so a row that counts twice shows in `visits`."""
    return [
        {"device_id": f"d{n}", "ip": f"73.168.{n // 200 % 250}.{n % 200 + 1}", "ts": TIME + n}
        for n in range(start, stop)
    ]


def json_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def csv(events):
    return "".join(",".join(map(str, row)) + "\n" for row in [events[0], *(one.values() for one in events)]).encode()
