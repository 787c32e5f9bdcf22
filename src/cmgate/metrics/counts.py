"""The counts that every metric is a function of: tp, fp, fn and tn per segment and class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

CELLS = ("tp", "fp", "fn", "tn")
# The rows without a label that were given a class, and those that were not.
UNLABELLED = ("chosen", "unchosen")
# Each cell comes as a sum of weights (`tp`), of squared weights (`tp_sq`) and of rows (`tp_n`).
# These are the measures of a tally that they come from.
FORMS = {"": "weight", "_sq": "weight_sq", "_n": "count"}
STEP = "max:weight"  # the measure that holds the largest weight
# The measures of costs: their sum, the sum of their squares, and the largest. Weights are included.
COST, COST_SQ, COST_STEP = "cost", "cost_sq", "max:cost"
BUCKET, BUCKETS = "bucket", 128  # the key that clusters are hashed into, and its number of values
# The columns of the totals that are repeated beside each class.
OF_SEGMENT = (
    *("rows", "labelled_rows", "predicted_rows"),
    *("abstained_n", "withheld_n", "step", "labels"),
)


def moment(key: str, name: str, change: bool = False) -> str:
    """The column beside a score metric that holds one of its `Moments`, or of its paired change."""
    return f"{key}:change:{name}" if change else f"{key}:{name}"


@dataclass(frozen=True, eq=False)
class Sums:
    """Cells added up by `id` and perhaps one more key; `classes` also by a class's position."""

    classes: pl.LazyFrame  # its rows may need adding up further
    totals: pl.LazyFrame


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts of one model.

    `classes` has a row per segment `id` and `class` that occurs there: its `position`, the four
    cells, `UNLABELLED`, `support`, `present` (among that segment's labels or predictions), and the
    segment's `rows` and `step` (its largest weight). Against a paired baseline, `to_tp` and so on
    count the rows that moved into each cell. `off_by` and `off_by_squared` add up how many
    positions the predictions are from this label.

    `totals` has a row per segment, in the order of their ids: the same summed over the classes
    present, and the rows' own cells. `total`, `right`, `wrong` and `costs` are of the
    `labelled_rows`, which have a label and an answer. `valid`, `invalid`, `answered` and
    `abstained` are of the `predicted_rows`, which need no label. Abstentions on rows with a label
    are `withheld` here, and `unanswered` by class.

    Score metrics are further columns of either, under their own names.
    """

    classes: pl.DataFrame
    totals: pl.DataFrame
    weighted: bool
    matrix: pl.DataFrame | None = None  # the cells that `from_matrix` was given
    by_bucket: Sums | None = None  # where rows come in clusters

    def of_class(self, name: str) -> pl.DataFrame:
        """One class against the rest in every segment, also where it does not occur."""
        found = self.classes.filter(pl.col("class") == name)
        if found.height == self.totals.height:
            return found
        return self._completed(found, self.totals["id"], [name])

    def with_classes(self, ids: pl.Series, names: Sequence[str]) -> "Counts":
        """With a row for each of these classes in each of these segments."""
        return replace(self, classes=self._completed(self.classes, ids, names))

    def _completed(self, found: pl.DataFrame, ids: pl.Series, names: Sequence[str]) -> pl.DataFrame:
        positions = found.select("class", "position").unique("class")
        unknown = self.totals["labels"][0] + pl.int_range(pl.len(), dtype=pl.UInt32)
        named = (
            pl.DataFrame({"class": names}, {"class": pl.String})
            .join(positions, on="class", how="left", maintain_order="left")
            .with_columns(pl.col("position").fill_null(unknown))
        )
        others = {"tn": "total", "unchosen": "unlabelled"}
        absent = (
            self.totals.filter(pl.col("id").is_in(ids.implode()))
            .select(
                "id",
                *OF_SEGMENT,
                **{cell + form: whole + form for cell, whole in others.items() for form in FORMS},
                present=False,
            )
            .join(named, how="cross")
            .join(found, on=["id", "class"], how="anti")
        )
        if absent.is_empty():
            return found
        both = pl.concat([found, absent], how="diagonal").sort("id", "position")
        return both.with_columns(pl.col(*summed_columns(found.columns)).fill_null(0))

    def with_strays(self, strays: pl.DataFrame) -> "Counts":
        """Add false positives of no class to the totals: `fp` by `id`, in one or all forms."""
        strays = strays.group_by("id").agg(pl.col("^fp.*$").sum())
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


def summed_columns(columns: Sequence[str]) -> list[str]:
    """Those columns of the classes that add up to a column of the totals."""
    cells = (*CELLS, *UNLABELLED, *(f"to_{cell}" for cell in CELLS))
    names = {cell + form for cell in cells for form in FORMS}
    return [name for name in columns if name in names | {"support", "unanswered_n"}]


def farthest(position: pl.Expr, classes: pl.Expr | int) -> pl.Expr:
    """How far off a prediction of no class counts: as far as any class could be."""
    return pl.max_horizontal(position, classes - 1 - position)


def difference(whole: pl.Expr, part: pl.Expr) -> pl.Expr:
    """`whole - part`, where what is left may be rounding noise in sums of weights."""
    return pl.when(whole - part > whole * 1e-13).then(whole - part).otherwise(0.0)
