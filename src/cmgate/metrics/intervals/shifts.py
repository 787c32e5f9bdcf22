"""Small changes to the counts, by which the jackknife learns how much a metric depends on its rows.

A shift is `Sums` by `id` and `unit`. A unit is a group of rows that is independent of the others.
"""

from collections.abc import Mapping

import polars as pl

from cmgate.metrics.counts import (
    BUCKET,
    CELLS,
    COST,
    COST_SQ,
    COST_STEP,
    FORMS,
    Counts,
    Sums,
    difference,
    farthest,
)
from cmgate.metrics.definition import Wanted, divide
from cmgate.metrics.summing import matrix_sums

# A label is the same for both models, so a row can only move between two cells.
OTHER_CELL = {"tp": "fn", "fn": "tp", "fp": "tn", "tn": "fp"}
_KEYS = ("actual", "predicted", "baseline", "invalid", "abstained")
_ROW_CELLS = {"right": "wrong", "wrong": "right", "valid": "invalid", "invalid": "valid"}


def of_buckets(counts: Counts) -> Sums:
    """Each bucket of clusters is a unit."""
    assert counts.by_bucket is not None
    classes, totals = counts.by_bucket.classes, counts.by_bucket.totals
    unit = {BUCKET: "unit"}
    return Sums(classes.rename(unit), totals.rename(unit))


def _dealt(place: pl.Expr, units: int) -> dict[str, pl.Expr]:
    """Deal a segment's cells to so many units, by their place in it.

    They get random signs, as in a count sketch. The sum of the squared influences is then exact up
    to that many cells, and unbiased beyond.
    """
    place = place.cast(pl.UInt32).over("id")
    return {"unit": place % units, "sign": (place.hash(1) // 2**32 % 2).cast(pl.Float64) * 2 - 1}


def of_matrix(counts: Counts, candidate: Counts, units: int) -> Sums:
    """Each cell of the matrix is a unit, which shifts by the standard deviation of its weight.

    The cells are those of the `candidate`, so that a paired baseline has the same units.
    """
    assert counts.matrix is not None
    assert candidate.matrix is not None
    weight, squares = map(pl.col, ("weight", "weight_sq") if counts.weighted else ("count",) * 2)
    keys = [key for key in _KEYS if key in counts.matrix]
    cell = pl.struct(key for key in ("id", *_KEYS) if key in candidate.matrix).rank("dense")
    measures = pl.col(m for m in (*FORMS.values(), COST, COST_SQ) if m in counts.matrix)
    matrix = (
        counts.matrix.with_columns(candidate.matrix.select(cell=cell))
        .group_by("cell", "id", *keys)
        .agg(measures.sum())
        .sort("cell", *keys)
    )
    cells = [matrix.select("cell", "id", *keys, count=squares.sqrt())]
    if COST in matrix:
        price = divide(pl.col(COST), weight).fill_null(0)
        cells = [cells[0].with_columns(matrix.select((price * squares.sqrt()).alias(COST)))]
        if COST_SQ in matrix:  # the costs within a cell vary too
            within = difference(pl.col(COST_SQ), price**2 * squares).sqrt()
            cells.append(
                matrix.select(
                    -pl.col("cell").cast(pl.Int64), "id", *keys, count=0.0, **{COST: within}
                )
            )
    dealt = pl.concat(cells, how="vertical_relaxed").with_columns(
        **_dealt(pl.col("cell").rank("dense") - 1, units), **{COST_STEP: 0.0}
    )
    amounts = pl.col(name for name in ("count", COST) if name in dealt)
    signed = dealt.with_columns(amounts * pl.col("sign")).drop("baseline", strict=False)
    return matrix_sums(signed, counts.totals["labels"][0], "unit")


def tags_together(counts: Counts) -> dict[str, pl.Expr]:
    """How many of a row's tags are right, wrong or moved together: Kish's factor, in the totals."""
    tp, wrong = pl.col("tp_sq"), pl.col("fp_sq") + pl.col("fn_sq")
    if "hit_tags_sq" not in counts.totals:  # as if each row had twice the usual number, all alike
        usual = divide(2 * pl.sum_horizontal("tp", "fp", "fn"), pl.col("total"))
        return dict.fromkeys(("hit", "wrong", "moved"), pl.max_horizontal(usual, 1.0))
    factors = {
        "hit": divide(pl.col("hit_tags_sq"), tp),
        "wrong": divide(pl.col("wrong_tags_sq"), wrong),
    }
    factors["moved"] = factors["wrong"]
    if "moved_tags_sq" in counts.totals:
        moved = pl.sum_horizontal(f"to_{cell}_sq" for cell in CELLS)
        factors["moved"] = divide(pl.col("moved_tags_sq"), moved)
    return {name: pl.max_horizontal(factor, 1.0) for name, factor in factors.items()}


def of_classes(candidate: Counts, units: int, as_baseline: bool = False) -> Sums:
    """Without a matrix, each cell of each class is a unit, enlarged by `tags_together`."""
    factors = candidate.totals.select("id", **tags_together(candidate))
    classes = candidate.classes.lazy().join(factors.lazy(), on="id", maintain_order="left")
    paired = "to_tp" in candidate.classes
    pieces = []
    for cell, other in OTHER_CELL.items():
        moved = pl.col(f"to_{cell}_sq") if paired else pl.lit(0.0)
        factor = {"tp": pl.col("hit"), "tn": pl.lit(1.0)}.get(cell, pl.col("wrong"))
        variances = [(cell, difference(pl.col(f"{cell}_sq"), moved) * factor)]
        if paired:
            variances.append((other if as_baseline else cell, moved * pl.col("moved")))
        pieces += [
            classes.select("id", pl.col("position").alias("class"), name=pl.lit(to), size=v.sqrt())
            for to, v in variances
        ]
    pieces += [
        candidate.totals.lazy().select("id", name=pl.lit(cell), size=pl.col(f"{cell}_sq").sqrt())
        for cell in _ROW_CELLS
    ]
    dealt = (
        pl.concat(pieces, how="diagonal")
        .filter(pl.col("size") > 0)
        .sort("class", maintain_order=True)  # so that a class's cells share no unit
        .with_columns(**_dealt(pl.int_range(pl.len()), units))
    )
    amount = {
        name: pl.col("size") * pl.col("sign") * (pl.col("name") == name)
        for name in (*CELLS, *_ROW_CELLS)
    }
    # The other cells' shifts come out of tn unless they are put back.
    of_class = {name: amount[name] for name in ("tp", "fp", "fn")}
    of_class["others"] = pl.sum_horizontal(amount[name] for name in CELLS)
    return Sums(
        dealt.drop_nulls("class").select("id", "unit", "class", **of_class),
        dealt.group_by("id", "unit").agg(**{name: amount[name].sum() for name in _ROW_CELLS}),
    )


def of_one_row(counts: Counts, wanted: Wanted) -> Sums:
    """Each kind of row is a unit, which adds one heavy row of the rarest class, or of each."""
    step, position = pl.col("step"), pl.col("position").cast(pl.Float64)
    classes = counts.classes.lazy()
    if not wanted.of_class:
        size = pl.sum_horizontal("tp", "fp", "fn")
        rarest = size.filter("present").min().over("id")
        classes = classes.filter("present", size == rarest).unique("id", keep="first")
    steps = counts.totals.lazy().select("id", "step")
    classes = classes.drop("step").join(steps, on="id")
    off_by = farthest(position, pl.col("labels"))
    right = dict.fromkeys(("total", "right", "valid"), step)
    wrong = dict.fromkeys(("total", "wrong", "valid"), step)
    costly = {"costs": pl.col("cost_step")} if "cost_step" in counts.totals else {}
    kinds: list[tuple[Mapping[str, pl.Expr], Mapping[str, pl.Expr]]] = [
        ({"tp": step}, right),
        ({"fn": step, "off_by": step * off_by, "off_by_squared": step * off_by**2}, wrong | costly),
        ({"fp": step}, wrong | costly),
        ({}, right),
        ({}, {"invalid": step, "abstained": step}),
    ]
    of_class, of_rows = [], []
    for unit, (cells, rows) in enumerate(kinds):
        keys = "id", pl.lit(unit, pl.UInt32).alias("unit")
        of_class.append(classes.select(*keys, pl.col("position").alias("class"), **cells))
        of_rows.append(counts.totals.lazy().select(*keys, **rows))
    return Sums(pl.concat(of_class, how="diagonal"), pl.concat(of_rows, how="diagonal"))
