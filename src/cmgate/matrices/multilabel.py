"""From the tallies of a multilabel table to each model's counts per label."""

import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.errors import quoted
from cmgate.gate.model import Gate
from cmgate.matrices import suspicions
from cmgate.matrices.class_settling import refuse_doubtful, settle_classes, values_found
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import Matrices
from cmgate.metrics.counts import BUCKET, FORMS, Counts, difference
from cmgate.metrics.summing import assemble, row_totals, sums
from cmgate.planning.main_scan import SIDES, outcome_column
from cmgate.planning.outputs.model_output import Outputs
from cmgate.planning.plan import ROWS, Plan
from cmgate.planning.tag_scan import abstains, tag_plan
from cmgate.validation.schema import Validation

_LABELLED = pl.col("labelled")


class Multilabel:
    """Names the tags of a scan as classes. `plan` is the one that `tag_plan` was made from."""

    def __init__(self, gate: Gate, outputs: Outputs, plan: Plan, validation: Validation) -> None:
        self._plan, self._rows, self._tallies = plan, validation.rows, validation.tallies
        self._counted = validation.plan  # the plan behind the tallies
        self.doubts = validation.doubts
        self._naming, self._has_labels = outputs.naming, outputs.label is not None
        self._sides = [side for side in SIDES if side in plan.outcomes]
        self._named_in_scan = False
        self._weighted = "weight" in plan.measures
        rows = self._tally(ROWS)
        labelled = pl.when(_LABELLED).then(pl.lit("labelled")).alias("name")
        self.labels = rows.group_by(labelled).agg(pl.col("count").sum())

        evaluated = _LABELLED if self._has_labels else pl.lit(True)
        self._found = {"actual": self._tags_found(self._tally("actual"), "actual")}
        for side in self._sides:
            silent = rows.filter(evaluated, f"{side} invalid")["count"].sum()
            found = self._tags_found(self._tally(side).filter(evaluated), side)
            missing = pl.DataFrame([(None, silent)][: bool(silent)], found.schema, orient="row")
            self._found[side] = pl.concat([found, missing])
        for side, key in plan.outcomes.items():
            if side == "actual" or (side in self._sides and gate.invalid_predictions == "error"):
                refuse_doubtful(key.column, self._stored(side), self._naming, validation)
        if not gate.classes and self.labels["name"].count():
            validation.some(
                str(gate.columns.label),
                self._found["actual"].height,
                f"no row has a tag in column {quoted(gate.columns.label)}. Is it the right column?"
                " If so, list the tags in `classes`.",
            )
        given = {plan.outcomes[side].column: self._found[side] for side in self._sides}
        self.classes = settle_classes(gate, outputs, self._found["actual"], given, validation)

    def _tally(self, name: str) -> pl.DataFrame:
        return tally_of(self._tallies, (), name).frame

    def _tags_found(self, tally: pl.DataFrame, name: str) -> pl.DataFrame:
        return values_found(tally, name, self._naming).drop_nulls("name")

    def _stored(self, name: str) -> pl.Series:
        """The distinct tags of a tally."""
        return self._tally(name)[name].cast(pl.String).unique()

    def _names(self, stored: pl.Series) -> pl.Series:
        """A second scan has named the tags already."""
        return stored if self._named_in_scan else self._naming.names(stored)

    def _position(self, name: str, tag: pl.Expr) -> pl.Expr:
        stored = self._stored(name)
        positions = self.classes.positions(self._names(stored))
        return tag.cast(pl.String).replace_strict(
            stored, positions, default=None, return_dtype=pl.UInt32
        )

    def of_rows(self, side: str) -> pl.Expr:
        """A row's tags as positions of classes. One past the last stands for junk, or silence."""
        position = self._position(side, pl.element()).cast(pl.Int64)
        tags = self._counted.derived[outcome_column(side)]
        return tags.list.eval(position.fill_null(len(self.classes.names))).list.unique()

    def abstains(self, side: str) -> pl.Expr:
        """Of the table's rows."""
        if not self._naming.abstain:
            return pl.lit(False)
        return abstains(self._plan.outcomes[side].expr, self._naming)

    def _plan_again(self) -> Plan | None:
        """A plan that names tags inside the scan, unless every class has just one spelling."""
        stored = pl.concat([self._stored(name) for name in self._found])
        names = self._names(stored)
        positions = self.classes.positions(names)
        silent = any(found["name"].has_nulls() for found in self._found.values())
        if not (silent or positions.has_nulls()) and positions.n_unique() == stored.n_unique():
            return None
        classes = pl.Series(self.classes.names, dtype=pl.String).gather(positions)
        renamed = pl.DataFrame({"name": names, "to": classes}).drop_nulls().unique()
        return tag_plan(self._plan, self._naming, renamed, self.classes.names)

    def count(self, segments: Segments) -> Matrices:
        if again := self._plan_again():
            self._counted, self._tallies = again, count(self._rows, again)
            self._named_in_scan = True
        rows = self._rolled(segments, ROWS)
        lacks_label = ~_LABELLED & self._has_labels
        unlabelled = rows.filter(lacks_label).group_by("id").agg(pl.col("count").sum())
        tags = {
            name: self._rolled(segments, name) for name in self._counted.tallies.keys() - {ROWS}
        }
        counts = [self._counts(side, rows, tags, len(segments)) for side in self._sides]

        overall, answered = rows.filter(~lacks_label, id=0), self._answered("predicted")
        exact = overall.filter(_LABELLED, answered)["predicted misses"].eq_missing(0)
        predicted = self.classes.spellings(self._found["predicted"])
        warnings = list(suspicions.of_tags(exact, self._found["actual"]["name"], predicted))
        junk = self.classes.junk(self._found["predicted"])
        abstained = int(overall.filter(~answered)["count"].sum())
        return Matrices(counts, unlabelled, None, junk, warnings, abstained)

    def _rolled(self, segments: Segments, name: str) -> pl.DataFrame:
        """A tally by segment. One of tags has the position of each as its `class`."""
        keys = {key: pl.col(key) for key in self._counted.tallies[name]}
        if name in keys:
            keys["class"] = self._position(name, keys.pop(name))
        return segments.roll(self._tallies, keys, name)

    def _answered(self, side: str) -> pl.Expr:
        return ~pl.col(f"{side} abstained") if self._naming.abstain else pl.lit(True)

    def _counts(
        self, side: str, rows: pl.DataFrame, tags: dict[str, pl.DataFrame], segments: int
    ) -> Counts:
        paired = side != self._sides[-1]
        misses = pl.col(f"{side} misses")
        flags = {"invalid": pl.col(f"{side} invalid")}
        flags |= {"abstained": ~self._answered(side)} if self._naming.abstain else {}
        # The tags of one row err together, so intervals need the squares of their numbers.
        sizes = {"hit_tags_sq": pl.col(f"{side} hits"), "wrong_tags_sq": misses}
        sizes |= {"moved_tags_sq": pl.col("moved")} if paired else {}
        square = pl.col("weight_sq" if self._weighted else "count") * (
            _LABELLED & self._answered(side)
        )
        totals = row_totals(
            rows.lazy().with_columns(**flags),
            misses.eq_missing(0),
            pl.col("baseline misses").eq_missing(0) & self._answered("baseline")
            if paired
            else None,
            self._weighted,
            *((square * size.cast(pl.Float64) ** 2).sum().alias(n) for n, size in sizes.items()),
        )
        pieces = self._pieces(side, tags, paired)
        names, weighted = self.classes.names, self._weighted
        return assemble(
            pieces, totals, segments, names, weighted, strays=True, labelled=self._has_labels
        )

    def _pieces(self, side: str, tags: dict[str, pl.DataFrame], paired: bool) -> pl.LazyFrame:
        """Each class's cells, as differences between the numbers of tags in the tallies."""
        answered = self._answered(side)
        summed = {
            "actual": {"actual": answered, "unanswered": ~answered},
            side: {"said": _LABELLED, "chosen": ~_LABELLED},
            f"{side} right": {"tp": answered},
        }
        if paired:
            summed["baseline"] = {"was said": _LABELLED & answered}
            summed["baseline right"] = {"was tp": answered}
            summed["both"] = {"both said": _LABELLED}
            summed["both right"] = {"both tp": answered}
        keys = [key for key in ("id", BUCKET, "class") if key in tags["actual"]]
        parts = [
            tags[name].lazy().group_by(keys).agg(sums(cells, self._weighted))
            for name, cells in summed.items()
        ]
        forms = FORMS if self._weighted else [""]
        cells = {name + form: e for form in forms for name, e in _cells(form, paired).items()}
        return pl.concat(parts, how="diagonal").group_by(keys).sum().select(*keys, **cells)


def _cells(form: str, paired: bool) -> dict[str, pl.Expr]:
    def less(whole: str, part: str) -> pl.Expr:
        return difference(pl.col(whole + form), pl.col(part + form))

    cells = {name: pl.col(name + form) for name in ("tp", "chosen", "unanswered")}
    cells |= {"fp": less("said", "tp"), "fn": less("actual", "tp")}
    if paired:
        both_wrong = less("both said", "both tp")
        cells |= {
            "to_tp": less("tp", "both tp"),
            "to_fn": less("was tp", "both tp"),
            "to_fp": difference(cells["fp"], both_wrong),
            "to_tn": difference(less("was said", "was tp"), both_wrong),
        }
    return cells
