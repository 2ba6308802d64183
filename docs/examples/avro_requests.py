"""A decoder for bid requests in Avro. Needs `fastavro`.

    AVRO_SCHEMA=bid_request.avsc geosim worker --decoder avro_requests:decode …

The schema must be the one that the records were written with. For records framed by a schema
registry (a zero byte and a schema id), use `avro_requests:decode_framed`.
"""

import io
import json
import os

import fastavro

SCHEMA = fastavro.schema.load_schema(os.environ["AVRO_SCHEMA"])


def decode(value: bytes) -> dict:
    stream = io.BytesIO(value)
    request = fastavro.schemaless_reader(stream, SCHEMA)
    if stream.read(1):
        raise ValueError("written with another schema, so privacy fields may have been missed")
    # Avro has no free-form objects, so `ext`, where many privacy signals live, is often JSON text.
    for part in (request, request.get("device"), request.get("user"), request.get("regs")):
        if part and isinstance(part.get("ext"), str):
            part["ext"] = json.loads(part["ext"] or "null")
    return request


def decode_framed(value: bytes) -> dict:
    if value[0] != 0:
        raise ValueError("not framed by a schema registry")
    return decode(value[5:])
