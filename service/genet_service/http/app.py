"""Puts one worker's application together."""

import gc
import os
import sys
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from genet_service.handlers.lists import Lists
from genet_service.handlers.writes import Writes
from genet_service.http import problems, routes
from genet_service.http.gateway import Gateway
from genet_service.http.pages import add_pages
from genet_service.http.problems import Problem
from genet_service.refusals import reworded
from genet_service.runtime.worker import Worker
from genet_service.schemas import ProblemReply
from genet_service.settings import SETTINGS_VARIABLE, Settings

# Garbage is collected after this many allocations, which is more than a batch makes.
YOUNG_OBJECTS = 20_000
# Threads switch after this many seconds. By default, a loading model would starve the store's.
THREAD_TURN = 0.0003
DESCRIPTION = """\
Recommendations from interaction logs and side information. Bodies are JSON, and errors are
RFC 9457 problem documents. Where the service has a key, send it as `X-API-Key` or a bearer token.
"""


def create() -> Gateway:
    """The factory that uvicorn calls in each worker."""
    worker = Worker(Settings.model_validate_json(os.environ[SETTINGS_VARIABLE]))
    app = _fastapi()
    routes.add_lists(app, Lists(worker.state))
    routes.add_writes(app, Writes(worker))
    routes.add_inspection(app, worker)
    routes.add_operations(app, worker)
    add_pages(app)
    _complete_openapi(app.openapi())
    sys.setswitchinterval(THREAD_TURN)
    gc.freeze()  # What is imported lives for good, so no collection needs to walk it.
    gc.set_threshold(YOUNG_OBJECTS)
    return Gateway(app, worker)


def _fastapi() -> FastAPI:
    return FastAPI(
        title="GENET",
        description=DESCRIPTION,
        version=version("genet-recommender"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": ProblemReply, "description": "The request cannot be used."},
            503: {"model": ProblemReply, "description": "Try again after Retry-After seconds."},
        },
        exception_handlers={
            HTTPException: _pass_on,
            RequestValidationError: _pass_on,
            Exception: _leave_to_gateway,
        },
    )


async def _pass_on(request: Request, error: Any) -> Any:
    if isinstance(error, RequestValidationError):
        raise problems.unusable(reworded(error.errors()))
    allow = (error.headers or {}).get("Allow")
    raise Problem(error.status_code, f"{error.detail}: /docs lists the routes", allow=allow)


async def _leave_to_gateway(request: Request, error: Exception) -> Any:
    """Keeps Starlette from sending a plain 500 before the gateway sends a problem document."""
    raise error


def _complete_openapi(document: dict[str, Any]) -> None:
    """Add what the gateway does and FastAPI therefore cannot see."""
    document["components"]["securitySchemes"] = {
        "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
        "bearer": {"type": "http", "scheme": "bearer"},
    }
    document["security"] = [{"key": []}, {"bearer": []}, {}]
    for operations in document["paths"].values():
        for operation in operations.values():
            for status in ("4XX", "503"):
                content = operation["responses"][status]["content"]
                content[problems.MEDIA_TYPE] = content.pop("application/json")
