import base64
import gzip
import http.client
import json

import pyarrow as pa
import pytest

import geosim
from geosim.streams.model.limits import BODY_BYTES, MOST_IDS, MOST_LOOK_UPS
from tests.served import ADMIN, READER, call


def status(port, path, token, body=b"", **headers):
    """A Content-Length that is given need not be sent, so an answer shows that the server did not wait for it."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    connection.request("POST", path, body, {"Authorization": f"Bearer {token}", **headers})
    try:
        return connection.getresponse().status
    finally:
        connection.close()


def test_the_role_and_the_size_are_checked_before_a_body_is_decoded(guarded):
    port = guarded.port
    assert status(port, "/api/forget", READER, Content_Length=250 << 20) == 403
    assert status(port, "/api/campaigns/show", READER, Content_Length=2 << 20) == 413
    assert status(port, "/api/model", ADMIN, Content_Length=2 << 20) == 413
    assert status(port, "/api/forget", ADMIN, Content_Length=BODY_BYTES + 1) == 413
    assert status(port, "/api/forget", ADMIN, gzip.compress(b" " * (BODY_BYTES + 1), 1), Content_Encoding="gzip") == 413
    assert status(port, "/api/keys", ADMIN, json.dumps({"ids": ["ab"] * 3 * MOST_IDS})) == 413
    assert len(call(port, "/api/keys", {"ids": ["d" * 500] * 5000}, token=ADMIN).json) == 5000

    inflating = base64.b64encode(gzip.compress(b"a1\n" * 20_000_000, 1)).decode()
    refused = call(port, "/api/campaigns/upload", {"seed": {"campaign": "c"}, "file": inflating}, token=ADMIN)
    assert (refused.status, "limit" in refused.json["error"]) == (400, True)


def test_an_answer_that_would_be_too_large_is_refused(store):
    store.ingest(pa.table({"device_id": [f"d{n}" for n in range(2000)], "place": ["stadium"] * 2000}))
    assert len(store.neighbours_of(["d1"] * 3, top=0)[2].neighbours) == 1999
    for ids in ["d1"] * 1500, [f"d{n}" for n in range(1500)], ["absent"] * (MOST_LOOK_UPS + 1):
        with pytest.raises(geosim.GeosimError, match="limit"):
            store.neighbours_of(ids, top=0)
    with pytest.raises(geosim.GeosimError, match="limit"):
        store.forget(["d1"] * (MOST_IDS + 1))
