"""Writes generated bid requests to history.jsonl and live.jsonl, and some of their devices to customers.csv."""

from pathlib import Path

from geosim import BID_STREAM, Homes, Traffic

traffic = Traffic(3_000, homes=Homes(sessions_a_day=1), mix=BID_STREAM, dirty=0.05)
requests = [request + b"\n" for batch in traffic.batches() for request in batch.requests()]
Path("history.jsonl").write_bytes(b"".join(requests[:-5000]))
Path("live.jsonl").write_bytes(b"".join(requests[-5000:]))
Path("customers.csv").write_text("\n".join(["device_id", *traffic.device_ids(500), ""]))
