"""Real Redis servers and real services, each on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families
from redis.backoff import NoBackoff
from redis.retry import Retry

PATIENT = ("--store-timeout", "10")  # so that a busy test machine degrades no list
RIGHTS = (  # all that the docs ask for, with the prefixes of the tests
    "~genet* -@all +@hash +@string +@sortedset +@keyspace -@dangerous "
    "+eval +evalsha +time +cluster|info +cluster|slots"
)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=20):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)


class RedisServer:
    def __init__(self, folder, *options, program="redis-server"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"redis://{self.address}"
        self.client = redis.Redis(port=self.port, host="127.0.0.1", retry=Retry(NoBackoff(), 0))
        self._command = [program, "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(folder), "--save", "", *options]

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        until(self.client.ping)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.client.close()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class GuardedRedis(RedisServer):
    """Its `url` has TLS and a user with the fewest rights. Its `client` has neither."""

    def __init__(self, folder):
        if not shutil.which("openssl"):
            pytest.skip("openssl is not installed")
        port, key, certificate = free_port(), folder / "key.pem", folder / "certificate.pem"
        super().__init__(
            folder,
            *("--tls-port", str(port), "--tls-auth-clients", "no"),
            *("--tls-cert-file", str(certificate), "--tls-key-file", str(key)),
            *("--user", "shop", "on", ">hunter2", *RIGHTS.split()),
        )
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
        request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run(request, check=True, capture_output=True)
        self.url = f"rediss://shop:hunter2@127.0.0.1:{port}?ssl_ca_certs={certificate}"


class RedisCluster:
    """Three primaries, each with so many replicas. Its `url` names the first primary."""

    def __init__(self, folder, *options, replicas=0):
        self._options, self._replicas = options, replicas
        self._running = ExitStack()
        self.nodes = [self._node(folder / f"node{n}") for n in range(3 * (1 + replicas))]

    @property
    def url(self):
        return self.nodes[0].url

    def __enter__(self):
        try:
            self._start()
            addresses = [node.address for node in self.nodes]
            self.manage("create", *addresses, "--cluster-replicas", self._replicas)
            until(self._whole, 60)
        except BaseException:
            self._running.close()
            raise
        return self

    def __exit__(self, *_):
        self._running.close()

    def manage(self, *arguments):
        command = ["redis-cli", "--cluster", *map(str, arguments), "--cluster-yes"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr

    def owner(self, key):
        slot = self.nodes[0].client.cluster("keyslot", key)
        ranges = self.nodes[0].client.execute_command("CLUSTER", "SLOTS")
        (port,) = (primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    @contextmanager
    def migrating(self, key, target=None):
        """Hold the key's slot half-way: the key has moved, and the slot's other keys have not."""
        source = self.owner(key)
        target = target or next(node for node in self.nodes[:3] if node is not source)
        slot = source.client.cluster("keyslot", key)
        source_id, target_id = (node.client.cluster("myid") for node in (source, target))
        target.client.cluster("setslot", slot, "importing", source_id)
        source.client.cluster("setslot", slot, "migrating", target_id)
        source.client.migrate("127.0.0.1", target.port, key, 0, 10_000)
        try:
            yield
        finally:
            if rest := source.client.cluster("getkeysinslot", slot, 100_000):
                source.client.migrate("127.0.0.1", target.port, rest, 0, 10_000)
            for node in (target, source):
                node.client.cluster("setslot", slot, "node", target_id)
            until(self._agreed)

    def change_addresses(self):
        """Restart every node, with its data, on another port."""
        old, self.nodes = self.nodes, [self._node(node.folder) for node in self.nodes]
        for node in old:
            node.client.save()
        self._running.close()
        for node in old:
            known = (node.folder / "nodes.conf").read_text()
            for before, after in zip(old, self.nodes, strict=True):
                known = known.replace(f":{before.port}@{before.bus}", f":{after.port}@{after.bus}")
            (node.folder / "nodes.conf").write_text(known)
        self._start()
        until(self._whole, 60)

    def _node(self, folder):
        bus = free_port()
        clustered = "--cluster-enabled", "yes", "--cluster-port", str(bus)
        node = RedisServer(folder, *clustered, "--repl-diskless-sync-delay", "0", *self._options)
        node.bus = bus
        return node

    def _start(self):
        for node in self.nodes:
            self._running.enter_context(node)

    def _whole(self):
        links = [node.client.info("replication").get("master_link_status") for node in self.nodes]
        states = {node.client.cluster("info")["cluster_state"] for node in self.nodes}
        return links.count("up") == 3 * self._replicas and states == {"ok"}

    def _agreed(self):
        return (
            len({str(node.client.execute_command("CLUSTER", "SLOTS")) for node in self.nodes}) == 1
        )


class Service:
    """`genet serve` in a process group of its own. `http` is a client of it."""

    def __init__(self, models, *options, env=None):
        self.models, self.port = models, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = models.parent / f"service-{self.port}.log"
        self._command = [sys.executable, "-m", "genet_cli", "serve", "--models", str(models)]
        self._command += ["--port", str(self.port), *options]
        self._workers = (
            int(options[options.index("--workers") + 1]) if "--workers" in options else 1
        )
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GENET_")}
        self._env = inherited | {"TMPDIR": str(models.parent)} | (env or {})

    def launch(self):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdout=log, stderr=log, start_new_session=True
            )
        self.http = self.client()
        return self

    def wait(self):
        """Until every worker serves. The first start on a machine compiles the kernels."""

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            loaded = self.log.read_text().count("serving version") >= self._workers
            return loaded and self.http.get("/health/ready").is_success

        until(ready, 240)
        return self

    def start(self):
        return self.launch().wait()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.http.close()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=30, trust_env=False, verify=False, **options)

    def workers(self):
        main = psutil.Process(self.process.pid)
        spawned = []
        for child in main.children():
            with suppress(psutil.Error):
                spawned += [child] if "spawn_main" in " ".join(child.cmdline()) else []
        return spawned or [main]

    def post(self, path, **body):
        reply = self.http.post(path, json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def ids(self, path="/recommend", **body):
        return [item["item_id"] for item in self.post(path, **body)["items"]]

    def add(self, user_id, *item_ids, **fields):
        events = [{"user_id": user_id, "item_id": item_id, **fields} for item_id in item_ids]
        return self.post("/events", events=events)

    def history(self, user_id):
        reply = self.http.get(f"/users/{user_id}", params={"limit": 10_000})
        assert reply.status_code == 200, reply.text
        return [event["item_id"] for event in reply.json()["history"]]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )
