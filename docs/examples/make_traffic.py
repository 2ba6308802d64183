"""Writes generated bid requests to history.jsonl and live.jsonl, and some of their devices to customers.csv."""

from pathlib import Path

from geosim import Traffic

traffic = Traffic(10_000, dirty=0.05)
requests = [request + b"\n" for batch in traffic.batches() for request in batch.requests()]
Path("history.jsonl").write_bytes(b"".join(requests[:-5000]))
Path("live.jsonl").write_bytes(b"".join(requests[-5000:]))
Path("customers.csv").write_text("\n".join(["ifa", *traffic.device_ids(500), ""]))
