"""Live state: events, posted items and users, and erasures, in Redis or SQLite."""

from genet_service.store.location import is_served, open_store, record_location, served_store
from genet_service.store.model import (
    LoggedEvent,
    Marks,
    PostedItem,
    Profile,
    StoreFormatError,
    StoreUnavailable,
)
from genet_service.store.store import Store

__all__ = [
    "LoggedEvent",
    "Marks",
    "PostedItem",
    "Profile",
    "Store",
    "StoreFormatError",
    "StoreUnavailable",
    "is_served",
    "open_store",
    "record_location",
    "served_store",
]
