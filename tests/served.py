"""`geosim serve` and `geosim demo` as processes, and plain HTTP calls to them."""

import http.client
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from tests.broker import free_port
from tests.cluster import GEOSIM, environment, until
from tests.naive import SECRET

ADMIN, READER = "admin-token", "reader-token"
TOKENS = {"GEOSIM_TOKEN": ADMIN, "GEOSIM_READ_TOKEN": READER}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def call(port, path, body=None, *, token=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    try:
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read().decode(errors="replace"))
    finally:
        connection.close()


def samples(port, token=None):
    families = text_string_to_metric_families(call(port, "/metrics", token=token).text)
    return [sample for family in families for sample in family.samples]


def total(found, name, **labels):
    return sum(one.value for one in found if one.name == name and labels.items() <= one.labels.items())


class Served(NamedTuple):
    port: int
    process: subprocess.Popen
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def served(folder, *arguments, program=GEOSIM, port=None, **env):
    port, log = port or free_port(), folder / "served.log"
    command = [*program, *map(str, arguments), "--web-port", str(port)]
    with log.open("wb") as output:
        env = environment(GEOSIM_SECRET=SECRET) | env
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, cwd=folder)

    def answers():
        assert process.poll() is None, log.read_text()
        try:
            return call(port, "/healthz").status == 200
        except ConnectionError:
            return False

    try:
        until(answers, "the views")
        yield Served(port, process, log)
    finally:
        process.terminate()
        process.wait(60)
    assert "fault in geosim" not in log.read_text(), log.read_text()
