"""docs/test-vectors.json agrees with the published recipe and with the wall."""

import hmac
import json
from pathlib import Path

import mmh3
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import geosim
from geosim.streams.files.source import FileOptions, open_sources
from geosim.streams.runtime.clock import now_ms
from geosim.streams.wall.rules.ids import NAMESPACES, form_and_value

VECTORS = json.loads((Path(__file__).parents[1] / "docs" / "test-vectors.json").read_text())
SECRET, DEVICE_SECRET = VECTORS["secret"], bytes.fromhex(VECTORS["device_secret"])


def test_the_recipe_gives_every_key():
    assert hmac.digest(bytes.fromhex(SECRET), b"geosim device", "sha256") == DEVICE_SECRET
    encrypt = Cipher(algorithms.AES(DEVICE_SECRET), modes.ECB()).encryptor().update
    for vector in VECTORS["ids"] + VECTORS["requests"]:
        if vector["canonical"]:
            digest = mmh3.mmh3_x64_128_digest(vector["canonical"].encode())
            assert vector.get("murmur3", digest.hex()) == digest.hex()
            assert encrypt(digest)[:8].hex() == vector["key"]


@pytest.mark.parametrize("vector", VECTORS["ids"], ids=lambda vector: vector["given"])
def test_each_id_has_its_key(vector):
    if vector["key"]:
        assert geosim.key(vector["given"], SECRET) == vector["key"]
    else:
        with pytest.raises(geosim.GeosimError, match="no usable device id"):
            geosim.key(vector["given"], SECRET)


def test_each_request_has_its_verdict_and_device(tmp_path):
    events = [{"exchange": vector["exchange"], "request": vector["request"]} for vector in VECTORS["requests"]]
    (file := tmp_path / "requests.jsonl").write_text("\n".join(map(json.dumps, events)))
    [source] = open_sources([file], FileOptions())
    found = [(event.verdict, event.device) for event in source.check(geosim.WallSettings(), now_ms())]
    assert found == [(vector["verdict"], vector["canonical"]) for vector in VECTORS["requests"]]


@pytest.mark.parametrize("part", ["ids", "requests"])
def test_every_form_of_id_is_there(part):
    forms = {form_and_value(vector["canonical"])[0].split(":")[0] for vector in VECTORS[part] if vector["canonical"]}
    assert forms == {"ifa", "other", *(namespace.rstrip(":") for namespace in NAMESPACES)}
