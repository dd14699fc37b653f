"""Who may call: the two keys, and the browser rules that protect a service without one."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from urllib.parse import urlsplit

from genet_service.http.problems import Problem
from genet_service.settings import is_loopback

Headers = Mapping[bytes, bytes]

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})  # Any other method counts as a write.
OPEN_PATHS = frozenset({"/", "/health/live", "/health/ready", "/docs", "/openapi.json"})
OPEN_FOLDERS = ("/console/", "/docs/")


class Access:
    """Keys are compared as digests in constant time, which hides their length as well."""

    def __init__(self, api_key: str | None, read_key: str | None) -> None:
        self._api_key = sha256(api_key.encode()).digest() if api_key else b""
        self._read_key = sha256(read_key.encode()).digest() if read_key else b""

    def admit(self, method: str, path: str, headers: Headers) -> bool:
        """Gives whether the caller may write. Raises a Problem if they may not even read."""
        if method in SAFE_METHODS and (path in OPEN_PATHS or path.startswith(OPEN_FOLDERS)):
            return False
        if not self._api_key:
            _refuse_other_sites(headers)
            return True
        offered = sha256(_offered_key(headers)).digest()
        may_write = compare_digest(offered, self._api_key)
        if not may_write | compare_digest(offered, self._read_key):
            raise Problem(401, "send the API key as X-API-Key or as a bearer token")
        return may_write


def read_only() -> Problem:
    return Problem(403, "the read key opens only calls that write nothing: send the API key")


def _offered_key(headers: Headers) -> bytes:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return headers.get(b"x-api-key") or (token.strip() if scheme.lower() == b"bearer" else b"")


def _refuse_other_sites(headers: Headers) -> None:
    """A page on another site gives itself away by its Origin, or under DNS rebinding its Host."""
    host = headers.get(b"host", b"localhost")
    if not _names_loopback(host):
        raise Problem(403, "without GENET_API_KEY, the Host must be localhost or 127.0.0.1")
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2] != host:
        raise Problem(403, "without GENET_API_KEY, pages of another origin may not call")


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False
