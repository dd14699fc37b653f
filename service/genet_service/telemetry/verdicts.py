"""Whether the newest version was refused, read from the models folder when metrics are scraped."""

import asyncio
from contextlib import suppress

from genet_core.errors import GenetError
from genet_core.registry.versions import Versions
from genet_service.telemetry import metrics

PATIENCE = 0.5  # seconds that a scrape waits for the folder


class RefusalWatch:
    """A folder that fails or hangs leaves the gauge as it was, and holds one thread at most."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._reading: asyncio.Task[None] | None = None

    async def refresh(self) -> None:
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(asyncio.to_thread(self._read))
            await asyncio.wait([self._reading], timeout=PATIENCE)

    def _read(self) -> None:
        with suppress(GenetError, OSError):
            metrics.NEWEST_REFUSED.set(self._versions.refused() is not None)
