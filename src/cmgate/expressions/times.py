"""Moments and durations as they are typed in a gate file or a flag."""

import re
from datetime import UTC, date, datetime, time, timedelta

from cmgate.errors import ConfigError, quoted

_UNITS = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
_PART = r"(\d+(?:\.\d+)?) ?([wWdDhHmsS]) ?"  # not M, which could be months
_LONGEST = timedelta(days=365_000)


def parse_as_of(text: str | datetime | date | None) -> datetime:
    """The moment that counts as now, in UTC. A time without a zone is in UTC; None is now."""
    if text is None:
        return datetime.now(UTC)
    moment = as_utc(text)
    if moment is None:
        raise ConfigError(
            f"The as-of time {quoted(text)} is not an ISO date or time. "
            "Write it as 2027-01-31 or 2027-01-31T09:30:00Z."
        )
    return moment


def as_utc(value: object) -> datetime | None:
    """A date, a time or its ISO text as a time in UTC; None if it is none of them."""
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value.strip().upper().removesuffix("UTC").rstrip())
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return datetime.combine(value, time(), UTC) if isinstance(value, date) else None


def parse_duration(text: str) -> timedelta:
    """A length of time such as 90m, 26h, 7d, 2w or 1d12h."""
    typed = str(text).strip()
    if not re.fullmatch(f"(?:{_PART})+", typed):
        raise ConfigError(
            f"{quoted(text)} is not a duration. Write a number and a unit (w, d, h, m for "
            "minutes, or s), such as 90m, 26h, 7d or 1d12h."
        )
    seconds = sum(
        float(amount) * timedelta(**{_UNITS[unit.lower()]: 1}).total_seconds()
        for amount, unit in re.findall(_PART, typed)
    )
    if seconds > _LONGEST.total_seconds():
        raise ConfigError(f"The duration {quoted(text)} is too long: the limit is 365000d.")
    return timedelta(seconds=seconds)
