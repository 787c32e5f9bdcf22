"""A team's own metrics: formulas, as registry entries that last for one gate."""

import re
from collections.abc import Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from math import inf, isclose
from typing import Literal

import polars as pl

from cmgate.errors import ConfigError, quoted, suggestion
from cmgate.expressions.formula import formula
from cmgate.expressions.sql import named_columns
from cmgate.metrics.counts import CELLS, UNLABELLED
from cmgate.metrics.definition import (
    AVERAGES,
    NEGATIVES,
    POSITIVES,
    PREDICTED_ROWS,
    ROWS,
    Metric,
    Silence,
    Wanted,
)
from cmgate.metrics.evaluate import expression, part
from cmgate.metrics.intervals.methods import cells
from cmgate.metrics.registry import SPELLINGS, find, spellings

Better = Literal["higher", "lower"] | None

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_RESERVED = ("id", "class", "fixed", "broken")  # columns that stand beside metrics in a result
_DIVIDES_BY_ZERO = "its formula divides by zero, or has no value for another reason"

# Like tp and the other cells, `rows` and `support` are sums of weights in a formula.
_EVERY_ROW = pl.when(pl.col("rows") == pl.col("predicted_rows")).then(
    cells(["answered", "abstained"])
)
_WEIGHTED = {
    "rows": _EVERY_ROW.otherwise(cells(["total", "withheld"])),
    "support": cells(["tp", "fn"]),
}


class FormulaError(ConfigError):
    """A formula that cannot be right. `name` is its metric's."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def own_metrics(definitions: Mapping[str, tuple[str, Better]]) -> dict[str, Wanted]:
    """From each name's SQL and good direction, the spellings that `find` takes as `own`."""
    owners = _owners(definitions)
    names: dict[str, list[str]] = {}
    own: dict[str, Wanted] = {}
    name = ""
    try:
        for name, (sql, _) in definitions.items():
            names[name] = named_columns(sql, f"metrics.{name}")
        uses = {n: {owners[u] for u in map(str.casefold, names[n]) if u in owners} for n in names}
        for name in TopologicalSorter(uses).static_order():
            used = {text: _used(text, own, owners) for text in names[name]}
            own |= spellings([_entry(name, *definitions[name], used)])
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"the formula of {cycle[0]} depends on itself: {' uses '.join(cycle)}."
        raise FormulaError(cycle[0], message) from None
    except ConfigError as error:
        raise FormulaError(name, error.marked) from None
    return own


def _owners(definitions: Mapping[str, object]) -> dict[str, str]:
    """The formula that each spelling means. No spelling may mean two metrics."""
    owners: dict[str, str] = {}
    for name in definitions:
        if not _NAME.fullmatch(name):
            problem = "A name is a letter, and then up to 63 letters, digits or underscores."
            raise FormulaError(name, f"{quoted(name)} cannot name a metric. {problem}")
        for spelling in (name.casefold(), *(f"{name.casefold()}_{mean}" for mean in AVERAGES)):
            if spelling in SPELLINGS or spelling in _RESERVED:
                raise FormulaError(name, f"{quoted(name)} is a built-in name. Choose another.")
            if spelling in owners:
                taken = f"{quoted(name)} and {quoted(owners[spelling])} would both be"
                raise FormulaError(name, f"{taken} called {quoted(spelling)}. Rename one.")
            owners[spelling] = name
    return owners


def _used(text: str, own: Mapping[str, Wanted], owners: Mapping[str, str]) -> Wanted:
    name = text.casefold().partition("@")[0]
    if name not in SPELLINGS and name not in own:
        hint = suggestion(name, [*SPELLINGS, *owners.values()])
        raise ConfigError(
            f"the formula uses {quoted(text)}, which is not a metric.{hint} A formula may use tp,"
            " fp, fn, tn, rows and other metrics, but not the table's columns."
        )
    wanted = find(text, own)
    if name in _WEIGHTED:
        return Wanted(replace(wanted.metric, value=lambda _: _WEIGHTED[name]))
    return wanted


def _entry(name: str, sql: str, better: Better, used: Mapping[str, Wanted]) -> Metric:
    if not used:
        raise ConfigError(f"the formula of {name} uses no metric, so it is always the same.")
    terms = {text: pl.col(part(wanted)) for text, wanted in used.items()}
    value = formula(sql, terms, f"metrics.{name}")
    uses = tuple(used.values())
    of_class = any(wanted.of_class for wanted in uses)
    metric = Metric(
        name,
        sql,
        "class" if of_class else "total",
        lambda _: value,
        better,
        (-inf, inf),
        needs=frozenset().union(*(wanted.metric.needs for wanted in uses)),
        tasks=frozenset.intersection(*(wanted.metric.tasks for wanted in uses)),
        lacking=_DIVIDES_BY_ZERO,
        uses=uses,
    )
    usual, doubled, absent, only_positives = _tried(metric)
    support = POSITIVES if of_class and absent is None else ROWS
    return replace(
        metric,
        support=support if "label" in metric.needs else PREDICTED_ROWS,
        silence=Silence(_DIVIDES_BY_ZERO, _witnesses(metric, only_positives is None), pl.lit(0.5)),
        adds_up=usual is not None and doubled is not None and not isclose(usual, doubled),
    )


def _tried(metric: Metric) -> list[float | None]:
    """Its value on made-up counts: as they are, doubled, without the class, and with only it."""
    sizes = zip((*CELLS, *UNLABELLED), (71.0, 13.0, 29.0, 887.0, 0.0, 0.0), strict=True)
    frame = pl.DataFrame(
        {cell: [n, 2 * n, n * (cell == "tn"), n * (cell in ("tp", "fn"))] for cell, n in sizes}
    )
    for used in (*metric.parts, Wanted(metric)):
        value: pl.Expr | pl.Series = expression(used)[1]
        if used.metric is not metric and (not used.of_class or used.metric.value is None):
            grows = used.metric.is_count or used.metric.adds_up
            value = pl.Series([1000.0, 2000.0, 887.0, 100.0] if grows else [0.7] * 4)
        frame = frame.with_columns(value.alias(part(used)))
    return frame[part(Wanted(metric))].to_list()


def _witnesses(metric: Metric, needs_negatives: bool) -> pl.Expr:
    """An undefined value is the model's doing, unless the labels lack rows that it needs."""
    if "label" not in metric.needs:
        return PREDICTED_ROWS.rows
    if metric.level == "total":
        return pl.max_horizontal("wrong_n", pl.col("labelled_rows").clip(upper_bound=1))
    enough = (POSITIVES.rows > 0) & (NEGATIVES.rows > 0 if needs_negatives else True)
    return pl.max_horizontal(cells(["fp", "fn"], "_n"), 1) * enough
