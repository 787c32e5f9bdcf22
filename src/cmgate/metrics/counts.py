"""The counts that every metric is a function of: tp, fp, fn and tn per segment and class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

CELLS = ("tp", "fp", "fn", "tn")
# Each cell comes as a sum of weights (`tp`), of squared weights (`tp_sq`) and of rows (`tp_n`).
# These are the measures of a tally that they come from.
FORMS = {"": "weight", "_sq": "weight_sq", "_n": "count"}
STEP = "max:weight"  # the measure that holds the largest weight
BUCKET, BUCKETS = "bucket", 128  # the key that clusters are hashed into, and its number of values


def moment(key: str, name: str, change: bool = False) -> str:
    """The column beside a score metric that holds one of its `Moments`, or of its paired change."""
    return f"{key}:change:{name}" if change else f"{key}:{name}"


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts of one model.

    `classes` has a row per segment `id` and `class` that occurs there: the four cells, `support`,
    `present` (among that segment's labels or predictions) and the segment's `rows` and `step`
    (its largest weight). Against a paired baseline, `to_tp` and so on count the rows that moved
    into each cell.

    `totals` has a row per segment, in the order of their ids: the same summed over the classes
    present, and the rows' own cells `total`, `right`, `wrong`, `valid` and `invalid`.

    Score metrics are further columns of either, under their own names.
    """

    classes: pl.DataFrame
    totals: pl.DataFrame

    def of_class(self, name: str) -> pl.DataFrame:
        """One class against the rest in every segment, also where it does not occur."""
        found = self.classes.filter(pl.col("class") == name)
        if found.height == self.totals.height:
            return found
        absent = self.totals.join(found, on="id", how="anti").select(
            "id",
            "rows",
            "step",
            pl.lit(name).alias("class"),
            *(pl.col("total" + form).alias("tn" + form) for form in FORMS),
        )
        both = pl.concat([found, absent], how="diagonal").sort("id")
        return both.with_columns(pl.col(*_summed(found.columns)).fill_null(0))

    def with_strays(self, strays: pl.DataFrame) -> "Counts":
        """Add false positives of no class to the totals: `fp` by `id`, in one or all forms."""
        strays = self.totals.select("id").join(strays, on="id", how="left", maintain_order="left")
        added = {
            name: pl.col(name) + strays.get_column(name, default=strays["fp"]).fill_null(0)
            for name in ("fp" + form for form in FORMS)
            if name in self.totals
        }
        return replace(self, totals=self.totals.with_columns(**added))

    def with_scores(self, classes: pl.DataFrame | None, totals: pl.DataFrame | None) -> "Counts":
        """Add columns of score metrics, given by `id` and `class`, or by `id`."""
        counts = self
        if classes is not None:
            on = ["id", "class"]
            joined = self.classes.join(classes, on=on, how="left", maintain_order="left")
            counts = replace(counts, classes=joined)
        if totals is not None:
            joined = self.totals.join(totals, on="id", how="left", maintain_order="left")
            counts = replace(counts, totals=joined)
        return counts


def _summed(columns: Sequence[str]) -> list[str]:
    cells = {prefix + cell + form for prefix in ("", "to_") for cell in CELLS for form in FORMS}
    return [name for name in columns if name in cells or name == "support"]


def sums(cells: Mapping[str, pl.Expr], weighted: bool) -> list[pl.Expr]:
    """Aggregations of a tally: for each named condition, its measures where that holds."""
    forms = FORMS if weighted else {"": "count"}
    return [
        (pl.col(measure) * holds).sum().cast(pl.Float64).alias(cell + form)
        for cell, holds in cells.items()
        for form, measure in forms.items()
    ]


def row_totals(
    tally: pl.LazyFrame, right: pl.Expr, was_right: pl.Expr | None, weighted: bool, *more: pl.Expr
) -> pl.LazyFrame:
    """The rows' own cells per segment, from a tally with a Boolean key `invalid`."""
    cells = {"total": pl.lit(True), "right": right, "wrong": ~right}
    cells |= {"invalid": pl.col("invalid"), "valid": ~pl.col("invalid")}
    if was_right is not None:
        cells |= {"to_right": right & ~was_right, "to_wrong": ~right & was_right}
    step = [pl.col(STEP).max().alias("step")] if weighted else []
    return tally.group_by("id").agg(*sums(cells, weighted), *step, *more)


def membership(
    cell: str, actual: pl.Expr, predicted: pl.Expr, baseline: pl.Expr
) -> tuple[pl.Expr, pl.Expr]:
    """Whether a row with one label is in a cell, and for a cell of one class, of which."""
    right, was_right = predicted.eq_missing(actual), baseline.eq_missing(actual)
    moved = predicted.ne_missing(baseline)
    return {
        "total": (pl.lit(True), actual),
        "wrong": (~right, actual),
        "tp": (right, actual),
        "fn": (~right, actual),
        "fp": (~right, predicted),
        "to_right": (right & moved, actual),
        "to_wrong": (was_right & moved, actual),
        "to_tp": (right & moved, actual),
        "to_fn": (was_right & moved, actual),
        "to_fp": (~right & moved, predicted),
        "to_tn": (~was_right & moved, baseline),
    }[cell]


def from_matrix(
    matrix: pl.DataFrame, segments: int, names: Sequence[str], costs: pl.Expr | None = None
) -> Counts:
    """Counts from the cells of confusion matrices.

    `matrix` has `id`, then `actual`, `predicted` and perhaps `baseline` as positions in `names`
    (null for a prediction of no class), `invalid`, and the measures.
    """
    weighted, paired = "weight" in matrix, "baseline" in matrix
    outcome = pl.col("actual"), pl.col("predicted"), pl.col("baseline")
    right, was_right = (said.eq_missing(outcome[0]) for said in outcome[1:])
    sides: dict[str, dict[str, pl.Expr]] = {}
    for cell in ("tp", "fn", "fp", *(f"to_{cell}" for cell in CELLS if paired)):
        holds, of = membership(cell, *outcome)
        sides.setdefault(of.meta.output_name(), {})[cell] = holds
    cells = matrix.lazy()
    pieces = [
        cells.group_by("id", pl.col(side).alias("class")).agg(sums(conditions, weighted))
        for side, conditions in sides.items()
    ]
    cost = [] if costs is None else [(costs * pl.col("weight" if weighted else "count")).sum()]
    totals = row_totals(
        cells, right, was_right if paired else None, weighted, *(c.alias("costs") for c in cost)
    )
    return assemble(pl.concat(pieces, how="diagonal"), totals, segments, names, weighted)


def assemble(
    pieces: pl.LazyFrame, totals: pl.LazyFrame, segments: int, names: Sequence[str], weighted: bool
) -> Counts:
    """Counts from pieces that add up to tp, fp and fn per `id` and `class` (its position)."""

    def in_every_form(frame: pl.DataFrame, *keys: str) -> pl.DataFrame:
        frame = frame.with_columns(pl.exclude(keys).fill_null(0))
        if weighted:
            return frame
        cells = [name for name in frame.columns if name not in keys]
        return frame.with_columns(
            pl.col(cell).alias(cell + form) for cell in cells for form in ("_sq", "_n")
        )

    ids = pl.LazyFrame().select(id=pl.int_range(segments, dtype=pl.UInt32))
    positions = pl.LazyFrame().select(pl.int_range(len(names), dtype=pl.UInt32).alias("class"))
    always_listed = (ids if len(names) <= 2 else ids.head(1)).join(positions, how="cross")
    classes, whole = pl.collect_all(
        [
            pl.concat([pieces.drop_nulls("class"), always_listed], how="diagonal")
            .group_by("id", "class")
            .sum()
            .sort("id", "class"),
            ids.join(totals, on="id", how="left", maintain_order="left"),
        ]
    )
    whole = in_every_form(whole, "id").with_columns(
        rows=pl.col("total_n").cast(pl.Int64),
        step=pl.col("step") if weighted else 1.0,
        labels=len(names),
    )
    classes = in_every_form(classes, "id", "class")
    around = whole.select("rows", "step", *("total" + form for form in FORMS))[classes["id"]]
    classes = (
        classes.hstack(around)
        .with_columns(
            *(_remainder(form) for form in FORMS),
            pl.lit(pl.Series(names, dtype=pl.String)).gather(pl.col("class")).alias("class"),
            support=(pl.col("tp_n") + pl.col("fn_n")).cast(pl.Int64),
            present=pl.sum_horizontal("tp_n", "fn_n", "fp_n") > 0,
        )
        .drop("total" + form for form in FORMS)
    )
    return with_sums(classes, whole)


def with_sums(classes: pl.DataFrame, totals: pl.DataFrame) -> Counts:
    """Complete `totals` with the cells summed over the classes present."""
    names = _summed(classes.columns)
    summed = classes.filter("present").group_by("id").agg(pl.col(names).sum())
    totals = totals.join(summed, on="id", how="left", maintain_order="left")
    return Counts(classes, totals.with_columns(pl.col(names).fill_null(0)))


def difference(whole: pl.Expr, part: pl.Expr) -> pl.Expr:
    """`whole - part`, where what is left may be rounding noise in sums of weights."""
    return pl.when(whole - part > whole * 1e-13).then(whole - part).otherwise(0.0)


def _remainder(form: str) -> pl.Expr:
    others = pl.sum_horizontal(cell + form for cell in ("tp", "fp", "fn"))
    return difference(pl.col("total" + form), others).alias("tn" + form)
