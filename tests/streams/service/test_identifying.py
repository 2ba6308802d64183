import base64
import hashlib
import json

import pyarrow as pa
import pytest

import geosim
from tests.cluster import command, refusal
from tests.naive import SECRET, key

A, B = "6513270e-269e-4d37-b2a7-4de452e6b438", "5d9dc9f8-1818-4811-892f-902bd23f0824"
ABSENT = "1e2feb89-414c-443c-9027-c4d1c386bbc4"
SHA1, MD5 = hashlib.sha1(b"hashed").hexdigest(), hashlib.md5(b"hashed").hexdigest()
HELD = [A, B, "phone-1", '"quoted"', "buyeruid:C00kie", "userid:openx:u42", f"dpidsha1:{SHA1}", f"dpidmd5:{MD5}"]
ENCODINGS = [bytes.hex, lambda raw: raw.hex().upper(), base64.b64encode, base64.b32encode]
ENCODINGS += [lambda raw: base64.urlsafe_b64encode(raw).rstrip(b"="), lambda raw: "0x" + raw.hex()]


@pytest.fixture
def held(store):
    store.ingest(pa.table({"device_id": HELD, "place": ["home"] * len(HELD), "exchange": ["openx"] * len(HELD)}))
    return store


def remaining(store):
    return [device for device in HELD if store.export(device, as_given=True).locations]


def test_an_id_is_erased_however_it_was_pasted(held):
    pasted = [f'"{A}", \u201c{B.upper()}\u201d', "'phone-1',", '"quoted"', "C00kie", "u42", SHA1.upper(), MD5]
    assert held.export("C00kie").device == key("buyeruid:C00kie")
    receipt = held.forget(pasted)
    assert (receipt.erased, receipt.found, remaining(held)) == (8, 8, [])
    assert held.forget(pasted).found == 0


def test_what_cannot_match_is_refused_with_its_reason_and_nothing_is_erased(held):
    digests = [hashlib.new(name, A.encode()).digest() for name in ("md5", "sha1", "sha224", "sha256", "sha512")]
    texts = [encode(digest) for digest in digests for encode in ENCODINGS]
    mistakes = {text if isinstance(text, str) else text.decode(): "digest" for text in texts}
    mistakes |= {key(A): "a key", "phone-1, phone-2": "several", "phone-1 phone-2": "several", "null": "placeholder"}
    mistakes |= {A[:-3]: "cut off", A[5:]: "cut off", "ann@example.com": "email", "73.168.14.20": "IP address"}
    for text, reason in mistakes.items():
        with pytest.raises(geosim.GeosimError, match=f"number 2.*{reason}") as refused:
            held.forget([B, text])
        assert text not in str(refused.value)
        with pytest.raises(geosim.GeosimError, match=reason):
            held.export(text)
    assert remaining(held) == HELD


def test_an_absent_id_is_erased_for_the_future_and_no_removal_is_claimed(held):
    absent = [ABSENT, ABSENT.replace("-", ""), "9774d56d682e549c", "phone-2", "buyeruid:other"]
    receipt = held.forget(absent)
    assert (receipt.erased, receipt.found) == (4, 0)
    assert "nothing was removed" in receipt.notes[0]
    assert "gone" not in " ".join(receipt.notes)
    assert held.ingest(pa.table({"device_id": absent, "place": ["home"] * 5})).dropped == {"forgotten": 5}


def test_digests_are_ids_where_the_events_carry_them_or_the_caller_says_so(store):
    one, two, three = (hashlib.sha256(bytes([n])).hexdigest() for n in range(3))
    store.ingest(pa.table({"device_id": [one], "place": ["home"]}))
    assert store.forget([three], as_given=True).found == 0
    assert [device.found for device in store.forget([one, two]).devices] == [True, False]


def test_the_command_reports_on_a_long_list_in_a_few_lines_and_the_log_has_each_outcome(tmp_path):
    data, listed = tmp_path / "store", tmp_path / "list.csv"
    with geosim.open(data, secret=SECRET) as store:
        store.ingest(pa.table({"device_id": HELD, "place": ["home"] * len(HELD)}))
    listed.write_text(f"MAID_SHA256\n{hashlib.sha256(A.encode()).hexdigest()}\n")
    assert "digest" in refusal("forget", "--file", listed, "--data", data)
    listed.write_text(f"idfa,buyeruid\n{A},\n,C00kie\n" + "".join(f",c{n}\n" for n in range(1500)))
    said = command("forget", "--file", listed, "--data", data).stdout
    assert "2 of 1,502 were held" in said
    assert len(said.splitlines()) < 5
    failed, done = map(json.loads, (data / "audit.log").read_text().splitlines())
    assert (failed["outcome"], failed.get("erased"), "digest" in failed["error"]) == ("failed", None, True)
    assert (done["outcome"], done["erased"], done["found"], len(done["keys"])) == ("done", 1502, 2, 1000)
