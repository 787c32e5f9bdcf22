"""The interval method of each family of metrics, as expressions over `with_context(counts)`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import polars as pl

from cmgate.metrics.counts import Counts
from cmgate.metrics.definition import Evidence, Level, divide, same
from cmgate.metrics.intervals.bounds import Floats

# Rows of a kind that a segment should have this many of are not absent from it by chance.
_TOO_MANY_TO_MISS = 15
_TOO_FEW_TO_TELL = 300  # rows of one class, among which a class of 1% may be absent by chance
# With this many rows among the labels or predictions, a class's 0/0 is a real 0.
ENOUGH_FOR_ZERO = 50
_rows, _support, _present = pl.col("labelled_rows"), pl.col("support"), pl.col("present")
_STEPS = {
    "tp": "positive_step",
    "fn": "positive_step",
    "fp": "negative_step",
    "tn": "negative_step",
}


def cells(names: Sequence[str], form: str = "") -> pl.Expr:
    return pl.sum_horizontal(name + form for name in names)


def step_of(names: Sequence[str]) -> pl.Expr:
    """The largest weight to reckon with in these cells."""
    steps = dict.fromkeys(_STEPS.get(name, "step") for name in names)
    return pl.max_horizontal(pl.col(step).fill_null(pl.col("step")) for step in steps)


_WITH_CONTEXT: WeakKeyDictionary[Counts, Counts] = WeakKeyDictionary()


def with_context(counts: Counts) -> Counts:
    """Add what the whole table tells of the rows that a small segment may have missed."""
    if counts not in _WITH_CONTEXT:  # every metric's interval needs it
        _WITH_CONTEXT[counts] = _with_context(counts)
    return _WITH_CONTEXT[counts]


def _with_context(counts: Counts) -> Counts:
    def overall(value: pl.Expr) -> pl.Expr:
        return value.first().over("class")

    classes, totals = counts.classes, counts.totals
    if not counts.weighted:
        steps = dict.fromkeys(_STEPS.values(), pl.col("step"))
    else:
        steps = {
            "positive_step": _heaviest(("tp", "fn"), _support, overall),
            "negative_step": _heaviest(("fp", "tn"), _rows - _support, overall),
        }
        totals = totals.with_columns(step=_heaviest(("total",), _rows, pl.Expr.first))
        classes, totals = _with_unseen_class(classes.with_columns(**steps), totals)
        steps = {name: pl.col(name) for name in steps}
    expected = (_support > 0) | ~_present  # not so a class that is only ever predicted
    classes = classes.with_columns(
        **steps,
        usual_share=overall(divide(_support, _rows)).fill_null(1),
        expected=overall(expected),
        expected_classes=(expected & (pl.col("id") == 0)).sum(),
    )
    classes = classes.with_columns(
        positive_heavy=_usual_heavy(("tp", "fn"), "positive_step", overall),
        negative_heavy=_usual_heavy(("fp", "tn"), "negative_step", overall),
    )
    totals = totals.with_columns(
        **dict.fromkeys(steps, pl.col("step")),
        heavy=_usual_heavy(("total",), "step", pl.Expr.first),
    )
    if "cost_step" in totals:
        totals = totals.with_columns(pl.col("cost_step").max())
    return replace(counts, classes=classes, totals=totals)


def _usual_heavy(names: Sequence[str], step: str, overall: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """The weight-weighted mean weight in these cells, here or in the whole table."""
    own = divide(cells(names, "_sq"), cells(names))
    return pl.min_horizontal(pl.max_horizontal(own, overall(own)), step)


def _with_unseen_class(
    classes: pl.DataFrame, totals: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Allow for class weights in a small table whose labels are all of one class.

    Weights often balance the classes, so one row of another may weigh as much as all that are seen.
    """
    lone = (_support == _rows) & (_rows > 0)
    mixed = classes.select(((pl.col("id") == 0) & (_support > 0) & ~lone).any()).item()
    if mixed:
        return classes, totals
    unsure = classes.filter(lone & (_rows < _TOO_FEW_TO_TELL))["id"].implode()
    heavy = pl.when(pl.col("id").is_in(unsure)).then(pl.lit(totals["total"]).gather("id"))
    return (
        classes.with_columns(
            positive_step=pl.max_horizontal("positive_step", pl.when(_support == 0).then(heavy)),
            negative_step=pl.max_horizontal("negative_step", pl.when(lone).then(heavy)),
        ),
        totals.with_columns(step=pl.max_horizontal("step", heavy)),
    )


def _heaviest(
    names: Sequence[str], rows: pl.Expr, overall: Callable[[pl.Expr], pl.Expr]
) -> pl.Expr:
    """The largest weight in these cells, or the table's heavy weight if that may be unseen."""
    total, squares = cells(names), cells(names, "_sq")
    # Samuelson's inequality, which is exact where the rows of a class share one weight.
    spread = (squares / rows - (total / rows) ** 2).clip(lower_bound=0)
    at_most = pl.when(rows > 0).then(total / rows + (spread * (rows - 1)).sqrt())
    seen = pl.min_horizontal(at_most, "step")
    heavy_rows = _rows * overall(divide(squares, seen**2 * _rows))
    unseen = pl.when(heavy_rows < _TOO_MANY_TO_MISS).then(overall(divide(squares, total)))
    return pl.max_horizontal(seen, unseen)


def missing_classes(found: pl.Expr) -> pl.Expr:
    """How many of the table's classes are not `found` in a segment, unless that is no accident.

    Good-Turing: the share of the rows in unseen classes is about (classes seen once) / rows.
    """
    unseen_rows = _rows.first() * (1 - (pl.col("usual_share") * (_support > 0)).sum())
    by_chance = unseen_rows < _TOO_MANY_TO_MISS + 2 * (_support == 1).sum()
    missing = pl.col("expected_classes").first() - (found & pl.col("expected")).sum()
    return missing * by_chance


def proportion(
    hits: Sequence[str],
    misses: Sequence[str],
    level: Level | None = None,
    link: Callable[[Floats], Floats] = same,
    method: str = "Clopper-Pearson",
) -> Evidence:
    columns = {
        "hit": cells(hits),
        "miss": cells(misses),
        "hit_sq": cells(hits, "_sq"),
        "miss_sq": cells(misses, "_sq"),
        "step": step_of([*hits, *misses]),
    }
    return Evidence(method, lambda *_: columns, link, level)


def _mixed(errors: Mapping[str, float], form: str = "", power: int = 1) -> pl.Expr:
    return pl.sum_horizontal(part**power * pl.col(cell + form) for cell, part in errors.items())


def _against(errors: Mapping[str, float], power: int) -> dict[str, pl.Expr]:
    """tp against a mix of errors. `power` is 1 where one row may be both errors, and else 2."""
    return {
        "hit": pl.col("tp"),
        "miss": _mixed(errors),
        "hit_sq": pl.col("tp_sq"),
        "miss_sq": _mixed(errors, "_sq", power),
        "step": step_of(["tp", *errors]),
    }


def _f_beta_columns(_: pl.Expr, beta: float) -> dict[str, pl.Expr]:
    return _against({"fn": beta**2 / (1 + beta**2), "fp": 1 / (1 + beta**2)}, power=2)


def _class_mean(errors: Mapping[str, float], among: pl.Expr, bias: float = 0.0) -> Evidence:
    """A mean of shares is one share, in which a row weighs the inverse of its class's size.

    A class whose own share is 0/0, or that is missing by chance, could have any value. `bias` is
    the most by which a class's value tends to fall short, times its rows.
    """
    of_class = _against(errors, power=1)
    size = of_class["hit"] + of_class["miss"]
    known = size > 0
    silent = among & ~known
    unknown = (silent & (_support + _worth("fp") < ENOUGH_FOR_ZERO)).sum()
    missing = missing_classes(among)
    classes = among.sum() + missing
    short = bias * divide(cells(["tp", *errors], "_sq"), cells(["tp", *errors]) ** 2).sum()
    columns = {
        **{name: divide(of_class[name], size).sum() for name in ("hit", "miss")},
        **{name: divide(of_class[name], size**2).sum() for name in ("hit_sq", "miss_sq")},
        "step": divide(of_class["step"], size).max().clip(upper_bound=1).fill_null(1),
        "known": divide(known.sum(), classes),
        "doubt": divide(unknown + missing + short, classes),
    }
    return Evidence("beta on rows weighted by class size", lambda *_: columns)


def _worth(*names: str) -> pl.Expr:
    """How many rows of equal weight these cells are worth, allowing for one heavy row unseen."""
    step = step_of(names)
    worth = (cells(names) + step) ** 2 / (cells(names, "_sq") + step**2) - 1
    return pl.when(cells(names) > 0).then(worth.clip(lower_bound=1e-9)).otherwise(0.0)


def _worth_with_errors(error: str) -> pl.Expr:
    """What tp and an error are worth together: less, where the errors are the heavy rows."""
    steps = {cell: step_of([cell]) for cell in ("tp", error)}
    hit, miss = (pl.col(cell) + step for cell, step in steps.items())
    hit_sq, miss_sq = (pl.col(f"{cell}_sq") + step**2 for cell, step in steps.items())
    alike = hit * miss * (hit + miss) ** 2 / (miss**2 * hit_sq + hit**2 * miss_sq) - 2
    return pl.min_horizontal(_worth("tp", error), alike.clip(lower_bound=1e-9))


def _as_if(rows: pl.Expr, method: str, low: float = 0.0) -> Evidence:
    """Treat a value between `low` and 1 as a share of that many rows."""

    def columns(value: pl.Expr, _: float) -> dict[str, pl.Expr]:
        share = ((value - low) / (1 - low)).clip(0, 1)
        hit, miss = share * rows, (1 - share) * rows
        return {"hit": hit, "miss": miss, "hit_sq": hit, "miss_sq": miss, "step": pl.lit(1.0)}

    return Evidence(f"Clopper-Pearson on {method}", columns, lambda s: low + s * (1 - low))


def _row_mean_columns(value: pl.Expr, _: float) -> dict[str, pl.Expr]:
    """Which rows are the heavy ones is not known, so either side may have them."""
    step = pl.col("step")
    sides = {"hit": value * pl.col("total"), "miss": (1 - value) * pl.col("total")}
    squares = {f"{name}_sq": pl.min_horizontal("total_sq", s * step) for name, s in sides.items()}
    return {**sides, **squares, "step": step}


def _spread(rows: pl.Expr) -> pl.Expr:
    return divide(2 * (rows.sum() ** 2 - (rows**2).sum()), rows.sum()).fill_null(0)


_HALVES = {"fn": 0.5, "fp": 0.5}
_ACTUAL, _PREDICTED = _worth_with_errors("fn"), _worth_with_errors("fp")

ACCURACY = proportion(["tp"], ["fn"], "total")
F1 = proportion(
    ["tp"], ["fp", "fn"], link=lambda j: 2 * j / (1 + j), method="Clopper-Pearson on Jaccard"
)
MICRO_F1 = replace(ACCURACY, columns=lambda *_: _against(_HALVES, power=1))
F_BETA = Evidence("beta on weighted errors", _f_beta_columns)
BALANCED = _class_mean({"fn": 1.0}, _support > 0)
MEAN_RECALL = _class_mean({"fn": 1.0}, _present)
MEAN_PRECISION = _class_mean({"fp": 1.0}, _present)
MEAN_F1 = _class_mean(_HALVES, _present, bias=0.2)
CORRELATION = _as_if(
    pl.min_horizontal(_spread(_ACTUAL), _spread(_PREDICTED)), "the rarer class's rows", -1.0
)
AUC = _as_if(pl.min_horizontal(_worth("tp", "fn"), _worth("fp", "tn")), "the rarer class's rows")
ROW_MEAN = Evidence("Clopper-Pearson on rows", _row_mean_columns)
