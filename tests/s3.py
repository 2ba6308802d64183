"""A real S3 server on loopback: SeaweedFS, installed if it is missing."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.broker import free_port
from tests.cluster import until

PREFIX = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "geosim-s3"
ACCESS_KEY, SECRET_KEY = "test", "test-secret"
INSTALLERS = {
    **{
        conda: ["create", "-q", "-y", "-p", PREFIX, "--override-channels", "-c", "conda-forge", "seaweedfs"]
        for conda in ("micromamba", "mamba", "conda")
    },
    "brew": ["install", "seaweedfs"],
}


def weed() -> str:
    def find() -> str | None:
        return shutil.which("weed", path=f"{PREFIX / 'bin'}:{os.environ['PATH']}")

    if not find() and (manager := next(filter(shutil.which, INSTALLERS), None)):
        print(f"\nThe S3 tests need SeaweedFS, which is missing: installing it with {manager}.", file=sys.stderr)
        subprocess.run([manager, *INSTALLERS[manager]], stdout=subprocess.DEVNULL, check=False)
    if not (found := find()):
        raise RuntimeError("Install SeaweedFS, or micromamba to fetch it with, and try again.")
    return found


@contextmanager
def s3_server(program: str, folder: Path) -> Iterator[dict[str, str]]:
    """Gives the environment of a client that asks this server, and no other host, for anything."""
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "List", "Write"]}
    (config := folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": folder, "master.telemetry": "false"}
    options |= {"s3": "true", "s3.config": config, "s3.port.iceberg": 0}
    options |= {"master.volumeSizeLimitMB": 64, "master.electionTimeout": "1s"}
    command = [program, f"-logdir={folder}", "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server:

        def listens() -> bool:
            assert server.poll() is None, (folder / "log").read_text()[-2000:]
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

        try:
            until(listens, "the S3 server")
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
                "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{ports['s3.port']}",
                "AWS_ACCESS_KEY_ID": ACCESS_KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
                "AWS_SESSION_TOKEN": "",
                "AWS_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
                "AWS_CONFIG_FILE": os.devnull,
                "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            }
        finally:
            server.kill()
