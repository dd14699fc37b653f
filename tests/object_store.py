"""Fixtures for a real S3-compatible server (SeaweedFS) on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

import fsspec
import httpx
import pytest

KEY, SECRET = "test-key", "test-secret"
QUICK = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # A second volume costs a 12 s wait.
SERVICES = ("master", "volume", "filer", "s3")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


def weed_command(folder, ports):
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    return [
        *("weed", "-logtostderr=true", "server", f"-dir={folder}", "-s3"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.peers=none", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"),
        *("-volume.max=100", "-volume.minFreeSpace=0", "-s3.port.iceberg=0"),
        *(f"-s3.config={folder}/s3.json", f"-s3.localSocket={folder}/s3.sock"),
        f"-filer.localSocket={folder}/filer.sock",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]


def wait_until_listening(server, endpoint):
    deadline = time.monotonic() + 90
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            httpx.get(endpoint, trust_env=False)
            return
        time.sleep(0.1)
    pytest.fail("SeaweedFS did not start")


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The variables that point a client at the server, and at nothing else."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`) is not installed")
    folder = tmp_path_factory.mktemp("s3")
    names = [f"{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            weed_command(folder, ports), cwd=folder, stdout=log, stderr=log, env=os.environ | QUICK
        )
    try:
        wait_until_listening(server, endpoint)
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }
    finally:
        server.kill()
        server.wait()
        for service in SERVICES:
            left = f"/tmp/seaweedfs-{service}-grpc-{ports[f'{service}.port.grpc']}.sock"
            Path(left).unlink(missing_ok=True)


@pytest.fixture
def bucket(s3_server, monkeypatch, tmp_path):
    """The URL of an empty place on the server, which this process and its children can reach."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    fsspec.filesystem("s3").makedirs("genet", exist_ok=True)
    return f"s3://genet/{uuid4().hex}"
