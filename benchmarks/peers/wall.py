"""What the Python peers share: the cheapest possible wall, and the progress line."""

import threading
import time
from datetime import datetime

import mmh3
import msgspec

SLOT_MS = 7_200_000
progress = {"read": 0, "applied": 0}


class Device(msgspec.Struct):
    ifa: str = ""
    ip: str = ""
    ipv6: str = ""


class User(msgspec.Struct):
    buyeruid: str = ""


class Request(msgspec.Struct):
    device: Device
    ts: int | datetime
    user: User | None = None


decode = msgspec.json.Decoder(Request).decode


def sighting(raw: bytes) -> tuple[int, int, int]:
    request = decode(raw)
    progress["read"] += 1
    device = request.device.ifa or request.user.buyeruid
    ms = request.ts if isinstance(request.ts, int) else int(request.ts.timestamp() * 1000)
    return mmh3.hash64(device)[0], mmh3.hash64(request.device.ip or request.device.ipv6)[0], ms // SLOT_MS


def report_progress() -> None:
    def report() -> None:
        while True:
            print(progress["read"], progress["applied"], flush=True)
            time.sleep(0.1)

    threading.Thread(target=report, daemon=True).start()
