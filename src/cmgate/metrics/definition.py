"""What a registry entry is, and how a gate names one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, get_args

import polars as pl

from cmgate.errors import ConfigError
from cmgate.metrics.intervals.bounds import Floats
from cmgate.result.run_result import Task

Average = Literal["macro", "weighted", "micro"]
AVERAGES: tuple[Average, ...] = get_args(Average)

# Which rows of `Counts` an expression is written for: those of one class, the totals of a segment,
# or an aggregation across the classes of a segment.
Level = Literal["class", "total", "across"]
Need = Literal[
    "label", "order", "ranking", "prediction", "costs", "score", "probabilities", "class scores"
]
Formula = Callable[[float], pl.Expr]  # of the metric's parameter, which most ignore

SINGLE_LABEL: frozenset[Task] = frozenset({"binary", "multiclass"})
MULTILABEL: frozenset[Task] = frozenset({"multilabel"})
NO_POSITIVES, NO_NEGATIVES = "there are no actual positives", "there are no actual negatives"
ONE_CLASS = "the labels hold only one class"


def divide(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    """Null, never NaN or 0, for 0/0."""
    return pl.when(denominator > 0).then(numerator / denominator)


def same(share: Floats) -> Floats:
    return share


@dataclass(frozen=True, eq=False)
class Evidence:
    """How a metric becomes `Shares`. A metric that has none gets the general method."""

    method: str  # for the reference
    columns: Callable[[pl.Expr, float], Mapping[str, pl.Expr]]  # of its value and its parameter
    link: Callable[[Floats], Floats] = same
    level: Level | None = None  # if not the level of the metric's value


@dataclass(frozen=True, eq=False)
class Silence:
    """How a model can leave a metric undefined: by getting all the `witnesses` wrong."""

    reason: str
    witnesses: pl.Expr
    miss_rate: pl.Expr  # how often such rows are wrong


@dataclass(frozen=True)
class Parameter:
    name: Literal["beta", "k", "at"]
    default: float | None = None

    def read(self, metric: str, text: str, given: float | None) -> float:
        """Its value, typed after an @ or given under its own name."""
        rule, example = _PARAMETER_RULES[self.name]
        try:
            value = float(text) if text else self.default if given is None else given
        except ValueError:
            value = None
        if (
            value is None
            or not {
                "beta": 0 < value <= 1000,
                "k": value >= 1 and float(value).is_integer(),
                "at": 0 <= value <= 1,
            }[self.name]
        ):
            raise ConfigError(
                f"{metric} needs `{self.name}`, {rule}: write `{self.name}: {example}` in a check,"
                f" or {metric}@{example} in a flag."
            )
        return float(value)


_PARAMETER_RULES = {
    "beta": ("above 0 and at most 1000", 2),
    "k": ("a whole number from 1 up", 3),
    "at": ("from 0 to 1", 0.9),
}


@dataclass(frozen=True, eq=False)
class Support:
    rows: pl.Expr
    noun: str


ROWS = Support(pl.col("rows"), "row")
POSITIVES = Support(pl.col("support"), "positive")
NEGATIVES = Support(pl.col("labelled_rows") - pl.col("support"), "negative")
PREDICTED_ROWS = Support(pl.col("predicted_rows"), "row")  # with or without a label


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    formula: str  # in words
    level: Level
    value: Formula | None  # None: a score metric, whose value is counted into a column of its own
    better: Literal["higher", "lower"] | None = "higher"
    range: tuple[float, float] = (0.0, 1.0)
    aliases: tuple[str, ...] = ()
    parameter: Parameter | None = None
    needs: frozenset[Need] = frozenset({"label", "prediction"})
    tasks: frozenset[Task] = frozenset(get_args(Task))
    is_count: bool = False
    adds_up: bool = False  # whether it grows with the rows, as a total does
    support: Support = ROWS
    lacking: str = "no row has a label and a weight"  # why the labels leave it undefined
    silence: Silence | None = None
    evidence: Evidence | None = None
    averaged: Mapping[Average, Evidence] = field(default_factory=dict)
    # If it is a plain share, the cells above the line and the rest of those below it.
    hits: tuple[str, ...] = ()
    misses: tuple[str, ...] = ()
    uses: tuple["Wanted", ...] = ()  # the metrics that a team's own formula names

    @cached_property
    def parts(self) -> list["Wanted"]:
        """All that a formula reads, itself or through others; each after those that it reads."""
        found = (part for used in self.uses for part in (*used.metric.parts, used))
        return list({part.key: part for part in found}.values())

    @property
    def has_averages(self) -> bool:
        return self.level == "class" and not self.is_count


@dataclass(frozen=True)
class Wanted:
    """A metric as a check or a report asks for it."""

    metric: Metric
    average: Average | None = None
    parameter: float | None = None

    @property
    def name(self) -> str:
        return self.metric.name + (f"_{self.average}" if self.average else "")

    @property
    def key(self) -> str:
        """Its name in results: `recall`, `f1_macro`, `f_beta@2`."""
        return self.name + ("" if self.parameter is None else f"@{self.parameter:.12g}")

    @property
    def of_class(self) -> bool:
        return self.metric.level == "class" and self.average is None

    @property
    def bare(self) -> "Wanted":
        return Wanted(self.metric, None, self.parameter)

    @property
    def ingredients(self) -> list["Wanted"]:
        """The built-in metrics behind a formula; for a built-in metric, itself."""
        if not self.metric.uses:
            return [self]
        parts = self.metric.parts
        averages = dict.fromkeys(w.average for w in (self, *parts) if w.metric.uses)
        return [
            replace(part, average=average) if part.of_class and part.metric.has_averages else part
            for part in parts
            for average in averages
            if not part.metric.uses
        ]

    @property
    def has_interval(self) -> bool:
        return not self.metric.is_count

    @property
    def support(self) -> Support:
        own = self.of_class or self.metric.support is PREDICTED_ROWS
        return self.metric.support if own else ROWS

    @property
    def argument(self) -> float:
        return self.parameter or 0.0

    def evidence(self, task: Task) -> Evidence | None:
        if self.average is None:
            return self.metric.evidence
        # The tags of one row are not independent, and an average pools them.
        return None if task == "multilabel" else self.metric.averaged.get(self.average)
