"""Since when something has had its present status."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

# An inconclusive entry is past its limit by no more than noise, as healthy ones often are.
BREACHES = ("fail", "warn", "waived")
STATUSES = (  # worst first
    *("unreadable", "error", "fail", "unknown", "warn", "waived", "inconclusive"),
    *("pass", "skipped"),
)


def severity(status: str) -> int:
    """0 for the worst status. An audit comes last."""
    return STATUSES.index(status) if status in STATUSES else len(STATUSES)


@dataclass(frozen=True)
class Streak:
    """A run that skipped the thing, or did not have it, neither ends its streak nor adds to it."""

    status: str  # in the last run that judged it
    since: datetime
    runs: int
    is_current: bool  # whether the gate's last run judged it
    last_passed: datetime | None

    @classmethod
    def of(cls, times: Sequence[datetime], statuses: Sequence[str | None]) -> "Streak":
        judged = [(time, status) for time, status in zip(times, statuses, strict=True) if status]
        last = judged[-1][1]
        judged = [
            (time, status) for time, status in judged if status != "skipped" or status == last
        ]
        runs = next(
            (n for n, (_, status) in enumerate(reversed(judged)) if status != last), len(judged)
        )
        return cls(
            last,
            since=judged[-runs][0],
            runs=runs,
            is_current=statuses[-1] is not None,
            last_passed=max((time for time, status in judged if status == "pass"), default=None),
        )

    @property
    def status_now(self) -> str:
        return self.status if self.is_current else "unknown"

    @property
    def failing_since(self) -> datetime | None:
        return self.since if self.status == "fail" else None
