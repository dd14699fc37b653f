"""How a time may be written, in a file or a request: epoch numbers or ISO 8601."""

import math
import re
from datetime import UTC, datetime, timedelta

from genet_core.errors import QUOTED

MINUTE, HOUR, DAY = 60, 3600, 86_400  # seconds

# Epoch units, as (smallest number read in that unit, ticks a second). Each begins in March 1973,
# so the units never overlap; a number below them all gives order alone.
EPOCH_UNITS = ((1e8, 1.0), (1e11, 1e3), (1e14, 1e6), (1e17, 1e9))
EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()

_ACCEPTED = "epoch seconds, epoch milliseconds or ISO 8601 (2021-04-03T12:30:00Z)"
_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}
_OFFSET = re.compile(r"now(?:([-+][0-9]{1,9}(?:\.[0-9]+)?)([smhdwy]))?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d:)")
_DAY_OR_MONTH_FIRST = re.compile(r"(0?[1-9]|1[0-2])[-/.](0?[1-9]|1[0-2])[-/.]\d\d")


def epoch_seconds(value: str | int | float) -> float | None:
    """The instant that a value names, or None for a small number, which gives order alone.

    A time without an offset is in UTC. Raises ValueError, with the fix, for anything else.
    """
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        seconds: float | None = _from_iso(text)
    else:
        seconds = _from_number(number)
    if seconds is not None and not EARLIEST <= seconds < LATEST:
        raise ValueError(
            f"{text[:QUOTED]!r} is not a time between 1900 and 2200; write {_ACCEPTED}"
        )
    return seconds


def iso_time(seconds: float) -> str:
    """ISO 8601 in UTC."""
    moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    return moment.isoformat().replace("+00:00", "Z")


def instant(value: object, now: float | None = None) -> float:
    """A date, in epoch seconds. Given `now`, it may also be an offset from that, as in `now-7d`."""
    if now is not None and (offset := _OFFSET.fullmatch(str(value).replace(" ", ""))):
        return now + (float(offset[1]) * _UNITS[offset[2]] if offset[1] else 0)
    if (seconds := epoch_seconds(str(value))) is None:
        raise ValueError(f"{str(value)[:QUOTED]!r} is not a date; write {_ACCEPTED}")
    return seconds


def is_iso_date(value: object) -> bool:
    """Whether the value is text that can be nothing but a date."""
    try:
        return isinstance(value, str) and bool(_ISO_DATE.match(value)) and instant(value) < LATEST
    except ValueError:
        return False


def _from_number(number: float) -> float | None:
    if not math.isfinite(number):
        return number
    ticks = [ticks for smallest, ticks in EPOCH_UNITS if number >= smallest]
    return number / ticks[-1] if ticks else None


def _from_iso(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    except ValueError:
        fault = "is not a time in a known format"
        if _DAY_OR_MONTH_FIRST.match(text):
            fault = "is ambiguous, as its format may put the day or the month first"
        raise ValueError(f"{text[:QUOTED]!r} {fault}; write {_ACCEPTED}") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
