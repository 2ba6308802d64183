import json
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

import geosim
from tests.broker import free_port
from tests.cluster import GEOSIM, command, environment, refusal
from tests.naive import SECRET, key


def test_secrets_come_from_files(tmp_path, monkeypatch):
    file = tmp_path / "secret"
    file.write_text(f"{SECRET}\n")
    env = environment(GEOSIM_SECRET_FILE=str(file))
    assert subprocess.check_output([*GEOSIM, "key", "phone"], env=env, text=True).strip() == key("phone")
    assert command("key", "phone", "--secret-file", file, secret="00" * 32).stdout.strip() == key("phone")
    assert "either --secret or --secret-file" in refusal("key", "phone", "--secret-file", file, "--secret", SECRET)

    monkeypatch.delenv("GEOSIM_SECRET", raising=False)
    monkeypatch.setenv("GEOSIM_SECRET_FILE", str(file))
    assert geosim.key("phone") == key("phone")
    file.write_text("\n")
    assert "is empty" in refusal("serve", "--data", tmp_path, "--token-file", file)
    with pytest.raises(geosim.GeosimError, match="is empty"):
        geosim.open(tmp_path / "store")


def test_a_failure_to_start_is_a_json_log_line(tmp_path):
    line = refusal("worker", "--broker", f"127.0.0.1:{free_port()}", "--data", tmp_path, "--log-format", "json")
    entry = json.loads(line)
    assert (entry["level"], entry["message"][:23]) == ("error", "No Kafka broker answers")


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_log_has_an_exceptions_text(form):
    script = f"""
import logging
from geosim.streams.runtime.logs import log_to_stderr
log_to_stderr({form!r})
try:
    int("raw" + "-id")
except ValueError as error:
    logging.getLogger("library").exception("It failed: %r", error)
"""
    logged = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert "It failed: 'ValueError'" in logged
    assert "raw-id" not in logged
    assert form == "text" or json.loads(logged)["exception"].endswith("ValueError")


def test_a_bounded_demo_ends_and_moves_off_a_taken_port():
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(socket.create_server(("127.0.0.1", 6066)))
        done = command("demo", "--devices", 2000, "--seeds", 50, "--seconds", 0, "--json")
    assert "Port 6066 is taken" in done.stderr
    updates = [json.loads(line) for line in done.stdout.splitlines()]
    assert len({update["seed"] for update in updates}) == 50
    assert any(update["neighbours"] for update in updates)
