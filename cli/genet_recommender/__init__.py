"""GENET from Python: `train` on data frames, a `Recommender` in your process, and the `Client`.

Each is imported when it is first used, so that the client needs nothing of the others.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genet_recommender.training import train
    from genet_service.client import Client
    from genet_service.local import Recommender

__all__ = ["Client", "Recommender", "train"]
_MODULES = {
    "Client": "genet_service.client",
    "Recommender": "genet_service.local",
    "train": "genet_recommender.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
