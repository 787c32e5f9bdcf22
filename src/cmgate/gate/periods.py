"""The stretch of time that a gate's `window` stands for."""

from datetime import datetime

from cmgate.errors import ConfigError
from cmgate.expressions.times import parse_duration
from cmgate.gate.model import Gate

Span = tuple[datetime, datetime]  # from the first up to, but not including, the second


def window_at(gate: Gate, as_of: datetime, earlier: int = 0) -> Span:
    """The window of a run at `as_of`, or the one that many `earlier`."""
    assert gate.window is not None
    length = parse_duration(gate.window.last)
    try:
        end = as_of - parse_duration(gate.window.lag) if gate.window.lag else as_of
        return end - (earlier + 1) * length, end - earlier * length
    except OverflowError:
        raise ConfigError(
            gate.locate("window") + "it starts before the year 1. Shorten it."
        ) from None
