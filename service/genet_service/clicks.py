"""Click-through counts. A recommendation_id names its route and version, so nothing is stored."""

import os
from collections.abc import Container

from genet_core.query import Route
from genet_service import metrics

PATHS = {"recommend": "/recommend", "next": "/sequence/next", "similar": "/similar"}


def count_list(route: Route, source: str, version: str) -> str:
    """Count a list that is served, and give its recommendation_id."""
    metrics.series(metrics.LISTS, PATHS[route], source, version).inc()
    return f"{route}.{version}.{os.urandom(8).hex()}"


def count_click(recommendation_id: str, published: Container[str]) -> None:
    """Labels come from the known routes and versions alone, whatever a caller sends."""
    route, _, rest = recommendation_id.partition(".")
    version = rest.partition(".")[0]
    labels = (PATHS[route], version) if route in PATHS and version in published else ("other",) * 2
    metrics.series(metrics.CLICKS, *labels).inc()
