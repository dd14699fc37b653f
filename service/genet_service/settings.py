"""How the service is run."""

from ipaddress import ip_address

from pydantic import BaseModel, Field

from genet_core.errors import GenetError

SETTINGS_VARIABLE = "GENET_WORKER_SETTINGS"  # Workers inherit the settings through this variable.


class Settings(BaseModel, frozen=True, extra="forbid"):
    """The options of `genet serve`, which gives their defaults and meanings."""

    models: str
    host: str
    port: int
    workers: int
    redis: str | None = Field(repr=False)
    redis_prefix: str
    api_key: str | None = Field(repr=False)
    read_key: str | None = Field(repr=False)
    session_ttl: int
    store_timeout: float
    max_pending: int
    access_log: bool

    def check_keys(self) -> None:
        if not self.api_key and not is_loopback(self.host):
            raise GenetError(
                f"other machines can reach --host {self.host}: set GENET_API_KEY to a long "
                "random secret, which clients then send as X-API-Key"
            )
        if self.read_key and not self.api_key:
            raise GenetError("GENET_READ_KEY guards nothing without GENET_API_KEY: set both")
        if self.read_key and self.read_key == self.api_key:
            raise GenetError("GENET_READ_KEY would open every call: let it differ from the API key")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
