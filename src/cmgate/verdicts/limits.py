"""A gate's checks as limits: each one range that one quantity must stay in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import polars as pl

from cmgate.gate.model import CHANGE_LIMITS, VALUE_LIMITS, Check, Gate
from cmgate.metrics.definition import Wanted

Kind = Literal["value", "gap", "ratio", "change"]


@dataclass(frozen=True, eq=False)
class Limit:
    """A check, or one part of a check that limits quantities of several kinds."""

    position: int  # of the check in the gate
    check: Check
    name: str
    wanted: Wanted
    kind: Kind
    stated: dict[str, float]  # as in the gate file
    evidence: str

    @property
    def low(self) -> float:
        return max(self._allowed(*stated)[0] for stated in self.stated.items()) + 0.0

    @property
    def high(self) -> float:
        return min(self._allowed(*stated)[1] for stated in self.stated.items()) + 0.0

    @property
    def sides(self) -> int:
        return (self.low > -inf) + (self.high < inf)

    @property
    def rounding(self) -> float:
        """How far past the limit a value may be through rounding alone."""
        return 1e-12 * max(1.0, *map(abs, self.stated.values()))

    def _allowed(self, key: str, limit: float) -> tuple[float, float]:
        if key == "max_change" or (key == "max_gap" and self.check.reference is not None):
            return -limit, limit
        if key in ("max_regression", "min_improvement"):
            least_gain = -limit if key == "max_regression" else limit
            return (
                (least_gain, inf) if self.wanted.metric.better == "higher" else (-inf, -least_gain)
            )
        return (limit, inf) if key.startswith("min") else (-inf, limit)

    def parts(self) -> dict[str, "Limit"]:
        return {key: replace(self, stated={key: limit}) for key, limit in self.stated.items()}

    def past(self, lowest: pl.Expr, highest: pl.Expr) -> pl.Expr:
        """How far `lowest` is below the allowed range or `highest` above it; negative inside it."""
        below, above = [self.low - lowest], [highest - self.high]
        return pl.max_horizontal(below * (self.low > -inf) + above * (self.high < inf))

    def outside(self, lowest: pl.Expr, highest: pl.Expr) -> pl.Expr:
        return (self.past(lowest, highest) > self.rounding).fill_null(False)


def check_names(gate: Gate) -> list[str]:
    """A name for each check: its own, or one that says what it covers."""
    taken = {check.name for check in gate.checks}
    names = []
    for check in gate.checks:
        name = check.name
        if name is None:
            name = plain = _described(check)
            repeat = 1
            while name in taken:
                repeat += 1
                name = f"{plain} ({repeat})"
            taken.add(name)
        names.append(name)
    return names


def _described(check: Check) -> str:
    kinds = {kind for kind, _ in _parts(check)}
    words = [check.wanted.key, *(kinds - {"value"} if len(kinds) == 1 else ())]
    if check.class_ is not None:
        words.append(f"of {check.class_}")
    if check.per_class:
        words.append("per class")
    if check.by:
        words.append(f"by {', '.join(check.by)}")
    if check.segment:
        named = (f"{column}={'|'.join(map(str, v[:3]))}" for column, v in check.segment.items())
        words.append(f"for {', '.join(named)}")
    return " ".join(words)


def _parts(check: Check) -> Iterator[tuple[Kind, dict[str, float]]]:
    # Without a reference, the two ratios are of different things: each is the other's inverse.
    ratios = (
        [("min_ratio", "max_ratio")]
        if check.reference is not None
        else [("min_ratio",), ("max_ratio",)]
    )
    families: list[tuple[Kind, tuple[str, ...]]] = [("value", VALUE_LIMITS), ("gap", ("max_gap",))]
    families += [("ratio", keys) for keys in ratios]
    for kind, keys in (*families, ("change", CHANGE_LIMITS)):
        if stated := check.limits(*keys):
            yield kind, stated


def limits_of(gate: Gate) -> Iterator[Limit]:
    for position, (check, name) in enumerate(zip(gate.checks, check_names(gate), strict=True)):
        wanted = check.wanted
        evidence = check.evidence or gate.evidence if wanted.has_interval else "observed"
        for kind, stated in _parts(check):
            yield Limit(position, check, name, wanted, kind, stated, evidence)
