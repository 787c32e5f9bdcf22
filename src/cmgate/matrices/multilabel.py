"""From the tallies of a multilabel table to each model's counts per label."""

import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.errors import quoted
from cmgate.gate.model import Gate
from cmgate.matrices import suspicions
from cmgate.matrices.class_settling import settle_classes, values_found
from cmgate.matrices.segments import Segments
from cmgate.matrices.single_label import Matrices
from cmgate.metrics.counts import FORMS, assemble, difference, row_totals, sums
from cmgate.planning.main_scan import SIDES
from cmgate.planning.outputs.model_output import Outputs
from cmgate.planning.plan import Plan
from cmgate.planning.tag_scan import tag_plan
from cmgate.validation.schema import Validation


class Multilabel:
    """Names the tags of a scan as classes. `plan` is the one that `tag_plan` was made from."""

    def __init__(self, gate: Gate, outputs: Outputs, plan: Plan, validation: Validation) -> None:
        self._plan, self._rows, self._tallies = plan, validation.rows, validation.tallies
        self._naming = outputs.naming
        self._counted = validation.plan  # the plan behind the tallies
        self._sides = [side for side in SIDES if side in plan.outcomes]
        rows = tally_of(self._tallies, ()).frame
        labelled = pl.when("labelled").then(pl.lit("labelled")).alias("name")
        self.labels = rows.group_by(labelled).agg(pl.col("count").sum())
        self._found = {
            side: values_found(
                tally_of(self._tallies, (), side).frame, side, self._naming
            ).drop_nulls("name")
            for side in ("actual", *self._sides)
        }
        for side in self._sides:
            silent = rows.filter("labelled", f"{side} invalid")["count"].sum()
            self._found[side].extend(
                pl.DataFrame(
                    [(None, silent)][: bool(silent)], self._found[side].schema, orient="row"
                )
            )
        if not (gate.classes or self._found["actual"].height) and self.labels["name"].count():
            validation.problems.append(
                f"no row has a tag in column {quoted(gate.columns.label)}. Is it the right column?"
                " If so, list the tags in `classes`."
            )
        given = {plan.outcomes[side].column: self._found[side] for side in self._sides}
        self.classes = settle_classes(gate, outputs, self._found["actual"], given, validation)

    def _named(self, name: str) -> tuple[pl.Series, pl.Series]:
        """The stored tags of a tally, and their names."""
        stored = tally_of(self._tallies, (), name).frame[name].cast(pl.String).unique()
        return stored, self._naming.names(stored)

    def of_rows(self, side: str) -> pl.Expr:
        """A row's tags as positions of classes. One past the last stands for junk, or silence."""
        stored, names = self._named(side)
        unknown = len(self.classes.names)
        positions = self.classes.positions(names).fill_null(unknown).cast(pl.Int64)
        position = pl.element().cast(pl.String).replace_strict(stored, positions, default=unknown)
        return self._counted.derived[f"cmgate:{side}"].list.eval(position).list.unique()

    def _stored_tags(self) -> tuple[pl.Series, pl.Series]:
        stored, names = zip(*map(self._named, self._found), strict=True)
        return pl.concat(stored), pl.concat(names)

    def _plan_again(self) -> Plan | None:
        """A plan that names tags inside the scan, unless every class has just one spelling."""
        stored, names = self._stored_tags()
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
        flags = {
            name: pl.col(name)
            for name in tally_of(self._tallies, ()).keys
            if name not in self._plan.keys
        }
        rows = segments.roll(self._tallies, flags)
        unlabelled = rows.filter(~pl.col("labelled")).group_by("id").agg(pl.col("count").sum())
        rows, weighted = rows.filter("labelled"), "weight" in rows
        actual = self._per_class(segments, "actual", "actual", weighted)
        counts = []
        for side in self._sides:
            parts = [
                self._per_class(segments, side, "said", weighted),
                self._per_class(segments, f"{side} right", "tp", weighted),
            ]
            summed = pl.concat([actual, *parts], how="diagonal").group_by("id", "class").sum()
            pieces = summed.select(
                "id",
                "class",
                *(
                    cell
                    for form in (FORMS if weighted else [""])
                    for cell in (
                        pl.col("tp" + form),
                        difference(pl.col("said" + form), pl.col("tp" + form)).alias("fp" + form),
                        difference(pl.col("actual" + form), pl.col("tp" + form)).alias("fn" + form),
                    )
                ),
            )
            was_right = pl.col("baseline exact") if side != self._sides[-1] else None
            flagged = rows.lazy().with_columns(invalid=f"{side} invalid")
            totals = row_totals(flagged, pl.col(f"{side} exact"), was_right, weighted)
            strays = pieces.filter(pl.col("class").is_null()).select("id", "^fp.*$").collect()
            own = assemble(pieces, totals, len(segments), self.classes.names, weighted)
            counts.append(own.with_strays(strays))
        predicted = self.classes.spellings(self._found["predicted"])
        warnings = list(
            suspicions.of_tags(rows["predicted exact"], self._found["actual"]["name"], predicted)
        )
        return Matrices(
            counts, unlabelled, None, self.classes.junk(self._found["predicted"]), warnings
        )

    def _per_class(self, segments: Segments, name: str, cell: str, weighted: bool) -> pl.LazyFrame:
        stored, names = self._named(name)
        position = (
            pl.col(name)
            .cast(pl.String)
            .replace_strict(stored, self.classes.positions(names), default=None)
        )
        rolled = segments.roll(self._tallies, {"class": position.cast(pl.UInt32)}, name)
        return rolled.lazy().group_by("id", "class").agg(sums({cell: pl.lit(True)}, weighted))
