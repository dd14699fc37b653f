"""What a Redis URL may say. No message here quotes anything that could be part of a password."""

from typing import Any
from urllib.parse import parse_qs, urlsplit

from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from genet_core.errors import GenetError

SOCKET_TIMEOUT = 2.0
OPTIONS = (
    *("db", "username", "password", "client_name", "protocol", "max_connections"),
    *("socket_timeout", "socket_connect_timeout", "socket_keepalive", "health_check_interval"),
)
TLS_OPTIONS = (
    *("ssl_ca_certs", "ssl_ca_path", "ssl_ca_data", "ssl_cert_reqs", "ssl_check_hostname"),
    *("ssl_certfile", "ssl_keyfile", "ssl_password", "ssl_min_version", "ssl_ciphers"),
)
MALFORMED = (
    "--redis takes a URL such as redis://localhost:6379/0 or rediss://user:password@host:6379, "
    "with any of the signs / ? # @ & in its password percent-encoded"
)

Options = dict[str, Any]


def connection_options(url: str) -> Options:
    """The arguments of a pool of connections. No retries: they would outlast a request."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise GenetError(MALFORMED) from None
    if parts.scheme != "unix" and "@" in parts.path + parts.fragment:
        raise GenetError(MALFORMED)
    _check_query(parts.query, tls=parts.scheme == "rediss")
    try:
        given = parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise GenetError(f"--redis takes a URL such as redis://localhost:6379/0: {error}") from None
    timeouts = {"socket_timeout": SOCKET_TIMEOUT, "socket_connect_timeout": SOCKET_TIMEOUT}
    return {**timeouts, **given, "retry": Retry(NoBackoff(), 0)}


def _check_query(query: str, tls: bool) -> None:
    known = OPTIONS + TLS_OPTIONS if tls else OPTIONS
    for name in parse_qs(query, keep_blank_values=True):
        if name in known:
            continue
        if name in ("ssl", "tls", *TLS_OPTIONS):
            raise GenetError(f"--redis cannot turn TLS on or off with `{name}`: use rediss://")
        if "@" in query:
            raise GenetError(MALFORMED)
        option = "an unknown option" if "password" in query else f"the unknown option `{name}`"
        raise GenetError(f"--redis has {option}: it takes {', '.join(known)}")
