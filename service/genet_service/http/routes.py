"""The routes, whose signatures and docstrings are the OpenAPI document."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import FastAPI, Path, Query, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.convertors import PathConvertor, register_url_convertor

from genet_service import schemas
from genet_service.fields import MAX_ID_LENGTH, MAX_IDS
from genet_service.handlers import inspection
from genet_service.handlers.lists import Lists
from genet_service.handlers.writes import Writes
from genet_service.runtime.worker import Worker
from genet_service.store.model import StoreUnavailable
from genet_service.telemetry import metrics
from genet_service.telemetry.verdicts import RefusalWatch

PathId = Annotated[str, Path(min_length=1, max_length=MAX_ID_LENGTH)]


class IdConvertor(PathConvertor):
    """An id may hold slashes and line breaks."""

    regex = r"[\s\S]+"


register_url_convertor("id", IdConvertor())


def add_lists(app: FastAPI, lists: Lists) -> None:
    described: dict[str, Any] = {"tags": ["Lists"], "response_model": schemas.ListReply}

    @app.post("/recommend", **described)
    async def recommend(body: schemas.RecommendRequest) -> Any:
        """What a user, a session or a described stranger will want. Writes no history."""
        return await lists.recommend(body)

    @app.post("/sequence/next", **described)
    async def next_item(body: schemas.NextRequest) -> Any:
        """The very next item of a user, a session or a given sequence."""
        return await lists.next(body)

    @app.post("/similar", **described)
    async def similar(body: schemas.SimilarRequest) -> Any:
        """Items like this one."""
        return await lists.similar(body)

    @app.post("/trending", **described)
    async def trending(body: schemas.TrendingRequest) -> Any:
        """What is rising with everyone, beyond its usual share."""
        return await lists.trending(body)


def add_writes(app: FastAPI, writes: Writes) -> None:
    described: dict[str, Any] = {"tags": ["Writes"], "response_model": schemas.WriteReply}

    @app.post("/events", **described)
    async def add_events(body: schemas.EventsRequest) -> Any:
        """Record events, in order. One with both ids moves its session into the user's history."""
        return await writes.events(body)

    @app.post("/items", **described)
    async def put_items(body: schemas.ItemsRequest) -> Any:
        """Create items, or change the fields given."""
        return await writes.items(body)

    @app.post("/users", **described)
    async def put_users(body: schemas.UsersRequest) -> Any:
        """Create users, or change the fields given. Friendship is undirected."""
        return await writes.users(body)

    @app.delete("/users/{user_id:id}", tags=["Writes"], status_code=204)
    async def erase_user(user_id: PathId) -> None:
        """Erase a user from live state, from the served model and from later training."""
        await writes.erase(user_id)


def add_inspection(app: FastAPI, worker: Worker) -> None:
    @app.get("/users/{user_id:id}", tags=["Inspection"])
    async def get_user(
        user_id: PathId, limit: Annotated[int, Query(ge=1, le=MAX_IDS)] = 100
    ) -> schemas.UserReply:
        """A user's attributes, friends and last `limit` events."""
        return await inspection.user(worker.state, user_id, limit)

    @app.get("/items/{item_id:id}", tags=["Inspection"])
    async def get_item(item_id: PathId) -> schemas.ItemReply:
        """An item's current attributes."""
        return await inspection.item(worker.state, item_id)

    @app.get("/model", tags=["Inspection"])
    async def get_model() -> schemas.ModelReply:
        """The served version, what it was trained on, and some ids to try."""
        return await inspection.model(worker.state, worker.versions)


def add_operations(app: FastAPI, worker: Worker) -> None:
    probe: dict[str, Any] = {"tags": ["Operations"], "openapi_extra": {"security": []}}
    refusals = RefusalWatch(worker.versions)

    @app.get("/health/live", **probe)
    async def live() -> dict[str, str]:
        """The process answers."""
        return {"status": "live"}

    @app.get("/health/ready", **probe)
    async def ready() -> dict[str, str]:
        """A model is loaded. Still 200 while the store is down, since lists are still served."""
        version = worker.state.model.manifest.version
        return {"status": "ready" if worker.store_up else "degraded", "model_version": version}

    @app.get("/metrics", tags=["Operations"], response_class=Response)
    async def prometheus_metrics() -> Response:
        """Prometheus metrics, summed over all workers."""
        with suppress(StoreUnavailable):
            metrics.BACKLOG.set(await worker.state.backlog())
        await refusals.refresh()
        return Response(await asyncio.to_thread(metrics.scrape), media_type=CONTENT_TYPE_LATEST)
