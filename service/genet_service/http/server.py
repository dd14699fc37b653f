"""Checks the settings, then runs the workers under uvicorn until a signal stops them."""

import logging.config
import os
import signal
import sys
import tempfile
from contextlib import suppress

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from genet_core.errors import GenetError
from genet_core.registry.versions import Versions
from genet_service.archive.opening import prepare_to_serve
from genet_service.settings import SETTINGS_VARIABLE, Settings
from genet_service.telemetry import logs

GRACE = 20  # seconds that requests in flight get to finish, after a signal to stop
SILENCE_ALLOWED = 120  # seconds; a worker that loads a large model must not be taken for hung

log = logging.getLogger(__name__)


class Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        """Close this process's copy of each worker's pipe, or a dead worker would seem hung."""
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()


def serve(settings: Settings) -> None:
    """Call it before prometheus-client is imported, which reads a variable set here."""
    settings.check_keys()
    logging.config.dictConfig(logs.CONFIG)
    _check_state(settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn passes it on once it is done.
    with tempfile.TemporaryDirectory(prefix="genet-metrics-") as metrics_folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
        os.environ[SETTINGS_VARIABLE] = settings.model_dump_json()
        log.info("starting at http://%s:%d", settings.host, settings.port)
        _run(settings)


def _check_state(settings: Settings) -> None:
    if (versions := Versions(settings.models)).current() is None:
        versions.open()  # This raises the error that says how to make one.
    prepare_to_serve(versions, settings.redis, settings.redis_prefix, settings.session_ttl)


def _run(settings: Settings) -> None:
    config = uvicorn.Config(
        "genet_service.http.app:create",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        log_config=logs.CONFIG,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http="genet_service.http.protocol:HttpProtocol",
        ws="none",
        lifespan="on",
        timeout_graceful_shutdown=GRACE,
        timeout_worker_healthcheck=SILENCE_ALLOWED,
    )
    if not _run_workers(config):
        raise GenetError("the service could not start: the lines above say why")


def _run_workers(config: uvicorn.Config) -> bool:
    """False if a worker could not start, which `uvicorn.run` reports only for a single one."""
    if config.workers == 1:
        server = uvicorn.Server(config)
        with suppress(KeyboardInterrupt):
            server.run()
        return server.started
    supervisor = Supervisor(config, sockets=[config.bind_socket()])
    supervisor.run()
    return all(worker.exitcode != STARTUP_FAILURE for worker in supervisor.processes)
