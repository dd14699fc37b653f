"""Click-through counts. A recommendation_id names its route and version, so nothing is stored."""

from collections import Counter
from collections.abc import Container
from random import randbytes

from genet_core.query import Route, Source
from genet_service.telemetry import metrics

PATHS = {
    "recommend": "/recommend",
    "next": "/sequence/next",
    "similar": "/similar",
    "trending": "/trending",
}


def recommendation_id(route: Route, version: str) -> str:
    return f"{route}.{version}.{randbytes(8).hex()}"


def count_lists(routes_and_sources: list[tuple[Route, Source]], version: str) -> None:
    for (route, source), count in Counter(routes_and_sources).items():
        metrics.series(metrics.LISTS, PATHS[route], source, version).inc(count)


def count_click(recommendation_id: str, published: Container[str]) -> None:
    """Labels come from the known routes and versions alone, whatever a caller sends."""
    route, _, rest = recommendation_id.partition(".")
    version = rest.partition(".")[0]
    labels = (PATHS[route], version) if route in PATHS and version in published else ("other",) * 2
    metrics.series(metrics.CLICKS, *labels).inc()
