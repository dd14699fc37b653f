"""Failures that the routes turn into a status of their own."""

from genet_core.errors import GenetError


class NotFound(GenetError):
    """The request names something that does not exist."""


class Unavailable(GenetError):
    """The service cannot answer now, and the same request may succeed shortly."""
