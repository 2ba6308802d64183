"""What the Python peers share: the cheapest possible wall, and the progress line."""

import threading
import time

import mmh3
import msgspec

SLOT_MS = 7_200_000
progress = {"read": 0, "applied": 0}


class Device(msgspec.Struct):
    ifa: str
    ip: str


class Request(msgspec.Struct):
    device: Device
    ts: int


decode = msgspec.json.Decoder(Request).decode


def sighting(raw: bytes) -> tuple[int, int, int]:
    request = decode(raw)
    progress["read"] += 1
    return mmh3.hash64(request.device.ifa)[0], mmh3.hash64(request.device.ip)[0], request.ts // SLOT_MS


def report_progress() -> None:
    def report() -> None:
        while True:
            print(progress["read"], progress["applied"], flush=True)
            time.sleep(0.1)

    threading.Thread(target=report, daemon=True).start()
