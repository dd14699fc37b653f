"""When each item came out, by the one of its dates that says so."""

import re
from collections.abc import Mapping, Sequence

from genet_core.inputs.attributes import Attributes, Kind
from genet_core.inputs.times import DAY

# Patterns in the name of such a date, best first.
_RELEASE_WORDS = "publi releas launch premier available_?from listed posted added creat ^date$"


def release_attribute(kinds: Mapping[str, Kind]) -> str | None:
    dates = [name for name, kind in kinds.items() if kind == "date"]
    words = _RELEASE_WORDS.split()
    return next((name for w in words for name in dates if re.search(w, name.lower())), None)


def release_days(rows: Sequence[Attributes], kinds: Mapping[str, Kind]) -> list[float]:
    """In days since 1970, and 0 for an item without that date."""
    name = release_attribute(kinds) or ""
    dates = (row.get(name) for row in rows)
    return [date / DAY if isinstance(date, float) else 0 for date in dates]
