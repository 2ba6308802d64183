import base64
import gzip
import json

from tests.cluster import command, refusal
from tests.naive import key
from tests.served import ADMIN, READER, call


def entries(data):
    text = (data / "audit.log").read_text()
    assert "phone-" not in text
    lines = map(json.loads, text.splitlines())
    return [(one["call"], one["role"], one["allowed"], one.get("campaign"), one.get("keys", [])) for one in lines]


def test_look_ups_exports_and_erasures_are_recorded_as_keys(guarded, data):
    port = guarded.port
    call(port, "/api/status", token=READER)
    call(port, "/api/neighbours", {"ids": ["phone-1"], "keys": ["phone-9"]}, token=ADMIN)
    call(port, f"/api/devices/{key('phone-2')}/neighbours", token=READER)
    call(port, "/api/campaigns/audience.csv", {"campaign": "phones"}, token=ADMIN)
    call(port, "/api/campaigns/audience", {"campaign": "phone-9"}, token=ADMIN)
    call(port, "/api/forget", {"ids": ["phone-3"]}, token=ADMIN)
    call(port, "/api/keys", {"ids": ["phone-4"]}, token=ADMIN)
    for _ in range(3):
        call(port, "/api/updates", token=ADMIN)
    assert entries(data) == [
        ("/api/neighbours", "admin", True, None, [key("phone-1")]),
        ("/api/neighbours", "read-only", False, None, [key("phone-2")]),
        ("/api/campaigns/audience.csv", "admin", True, "phones", []),
        ("/api/campaigns/audience", "admin", True, None, []),
        ("/api/forget", "admin", True, None, [key("phone-3")]),
        ("/api/keys", "admin", True, None, []),
        ("/api/updates", "admin", True, None, []),
    ]
    outcomes = [json.loads(line)["outcome"] for line in (data / "audit.log").read_text().splitlines()]
    assert outcomes[:4] == ["failed", "refused", "done", "failed"]
    assert (data / "audit.log").stat().st_mode & 0o777 == 0o600
    assert call(port, "/api/audit", token=ADMIN).json[2]["keys"] == [key("phone-3")]


def test_commands_on_a_store_are_recorded_too(data):
    for arguments in ["neighbours", "phone-1"], ["export", "phone-2"], ["audience", "phones"], ["forget", "phone-3"]:
        command(*arguments, "--data", data)
    assert entries(data) == [
        ("/api/neighbours", "local", True, None, [key("phone-1")]),
        ("/api/export", "local", True, None, [key("phone-2")]),
        ("/api/campaigns/audience", "local", True, "phones", []),
        ("/api/forget", "local", True, None, [key("phone-3")]),
    ]


def test_what_cannot_be_recorded_is_not_answered(data):
    (data / "audit.log").mkdir()
    assert "audit log" in refusal("neighbours", "phone-1", "--data", data)


def test_an_upload_and_a_download_equal_the_commands(local, data, tmp_path):
    listed = tmp_path / "list.csv.gz"
    rows = "".join(f"Customer {n};phone-{n}\r\n" for n in [*range(120), 0])
    listed.write_bytes(gzip.compress(f"\ufeffname;Device ID\r\n{rows}Nobody;null\r\n".encode()))
    body = {"seed": {"campaign": "web", "top": 1}, "file": base64.b64encode(listed.read_bytes()).decode()}
    receipt = call(local.port, "/api/campaigns/upload", body).json
    assert (receipt["read"], receipt["duplicate"], receipt["invalid_lines"], receipt["audience"]) == (
        122,
        1,
        [123],
        120,
    )
    by_command = command("campaign", "seed", "cli", listed, "--top", 1, "--url", local.url, "--json")
    assert json.loads(by_command.stdout) == receipt | {"campaign": "cli"}

    command("audience", "cli", "--out", tmp_path / "out.csv", "--url", local.url)
    assert (
        call(local.port, "/api/campaigns/audience.csv", {"campaign": "web"}).text == (tmp_path / "out.csv").read_text()
    )
    assert not [path for path in data.rglob("*") if path.is_file() and b"phone-1" in path.read_bytes()]
