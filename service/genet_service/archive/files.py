"""The Parquet files in a models folder that keep what was sent to the service."""

import io
from datetime import UTC, datetime

import polars as pl

from genet_core.errors import DataError
from genet_core.registry.storage import Storage
from genet_core.registry.versions import ID_FORMAT
from genet_service.archive.tables import EVENT_KEY, EVENTS, FACTS, Live, as_facts, from_facts

FORMAT = 2  # Format 1 lacks the columns from event_id on, and some kinds of fact.
FORMAT_KEY = "genet.format"
FOLDER = "archive"
POSTED_FILE = "posted.parquet"


class Archive:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._outdated: set[str] = set()  # files to rewrite, so that all have the same columns

    def read(self) -> Live:
        return self._whole(self._event_files()).followed_by(Live())

    def add(self, new: Live) -> tuple[Live, int]:
        """Keep what is new, and drop erased users from every file.

        Gives all that the archive then holds, and how many events were added.
        Each step writes one file atomically, and a run that stops between two can be repeated.
        """
        files = self._event_files()
        archived = self._whole(files)
        kept = archived.followed_by(new)
        if kept.posted.removals.erased != archived.posted.removals.erased:
            self._remove_drafts()
        if kept.posted != archived.posted:
            self._write(POSTED_FILE, as_facts(kept.posted))
        added = kept.events.join(archived.events, on=EVENT_KEY, how="anti", maintain_order="left")
        if len(added):
            self._write(f"events-{datetime.now(UTC):{ID_FORMAT}}.parquet", added)
        dropped = archived.events.join(kept.events, on=EVENT_KEY, how="anti")
        for name, events in files.items():
            remaining = events.join(dropped, on=EVENT_KEY, how="anti", maintain_order="left")
            if len(remaining) < len(events) or name in self._outdated:
                self._write(name, remaining)
        return kept, len(added)

    def _remove_drafts(self) -> None:
        """A run that was killed can leave a hidden, half-written file, which no erasure reaches."""
        for name in self._storage.names(FOLDER):
            if name.startswith("."):
                self._storage.remove(f"{FOLDER}/{name}")

    def _event_files(self) -> dict[str, pl.DataFrame]:
        names = [name for name in self._storage.names(FOLDER) if name.startswith("events-")]
        return {name: self._read(name, EVENTS) for name in names}

    def _whole(self, files: dict[str, pl.DataFrame]) -> Live:
        events = pl.concat([EVENTS.to_frame(), *files.values()])
        return Live(events, from_facts(self._read(POSTED_FILE, FACTS)))

    def _read(self, name: str, schema: pl.Schema) -> pl.DataFrame:
        if (content := self._storage.read(f"{FOLDER}/{name}")) is None:
            return schema.to_frame()
        try:
            if (found := int(pl.read_parquet_metadata(io.BytesIO(content))[FORMAT_KEY])) > FORMAT:
                raise DataError(
                    f"{FOLDER}/{name} has format {found}, and this GENET reads format {FORMAT}: "
                    "upgrade genet-recommender"
                )
            if found < FORMAT:
                self._outdated.add(name)
            return pl.read_parquet(content, schema=schema, missing_columns="insert")
        except (pl.exceptions.PolarsError, KeyError) as error:
            raise DataError(
                f"{FOLDER}/{name} in the models folder is damaged ({error}): restore it from a "
                "backup, or move it away to train without it"
            ) from error

    def _write(self, name: str, table: pl.DataFrame) -> None:
        content = io.BytesIO()
        table.write_parquet(content, metadata={FORMAT_KEY: str(FORMAT)})
        self._storage.write(f"{FOLDER}/{name}", content.getvalue())
        self._outdated.discard(name)
