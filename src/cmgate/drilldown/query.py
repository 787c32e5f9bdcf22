"""What a user asks of `rows`, as filters on the table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from cmgate.dataset.source import Source
from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.explain import blame
from cmgate.explain.table_columns import segment_of_row
from cmgate.expressions.names import find_column
from cmgate.matrices.classes import Classes
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.missing_labels import require_labels
from cmgate.matrices.row_outcomes import Outcomes
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics.counts import CELLS
from cmgate.planning.added_columns import added_column
from cmgate.result.run_result import PROBLEMS
from cmgate.verdicts.entries import class_of
from cmgate.verdicts.judge import judge
from cmgate.verdicts.limits import Limit, check_names
from cmgate.verdicts.selection import matching, meant, value_in

Filter = Callable[[pl.LazyFrame], pl.LazyFrame]
_SEGMENT = added_column("segment")
_MISSING = ("null", "(missing)")  # as results spell a missing value


@dataclass(frozen=True)
class Query:
    """The rows that meet all of these. The fields are the flags of `cmgate rows`."""

    check: str | None
    kind: str | None
    segment: Mapping[str, Sequence[str | None]]
    class_: object
    cell: str | None
    regressed: bool
    limit: int | None


def narrowed(source: Source, query: Query) -> Source:
    """The source, with a gate that measures no more than the query needs."""
    gate = source.gate
    checks = dict(zip(check_names(gate), gate.checks, strict=True))
    if query.check is not None and query.check not in checks:
        known = f"The gate's checks are {listing(checks)}." if checks else "Give --config."
        raise ConfigError(
            f"No check is named {quoted(query.check)}.{suggestion(query.check, checks)} {known}"
        )
    if query.kind and query.check is None:
        raise ConfigError("--kind picks one of a check's limits. Give --check too.")
    update = {
        "checks": [c.model_copy(update={"name": n}) for n, c in checks.items() if n == query.check],
        "segments": [[column] for column in query.segment],
        "baseline": gate.baseline if query.check or query.regressed else None,
    }
    return replace(source, gate=gate.model_copy(update=update))


class Filters:
    """A query, settled against what a scan found. `steps` apply it."""

    def __init__(
        self, query: Query, scan: ScannedTable, measurement: Comparison, outcomes: Outcomes
    ) -> None:
        self._scan, self._measurement, self._outcomes = scan, measurement, outcomes
        self._measured = measured = measurement.candidate
        self._segment = {c: _values(measured, c, typed) for c, typed in query.segment.items()}
        self._class = None if query.class_ is None else _class(measured.classes, query.class_)
        self._class_taken = query.cell in CELLS
        self.notes: list[str] = []
        if query.cell is not None or query.regressed:
            require_labels(scan.source.gate, "`rows` tells right rows from wrong ones")
        of_check = [] if query.check is None else [self._of_check(query)]
        conditions = list(self._conditions(query))
        self.steps: list[Filter] = [partial(_keep, c) for c in conditions] + of_check

    def _conditions(self, query: Query) -> Iterator[pl.Expr]:
        if query.regressed:
            if not blame.compares_rows(self._measurement):
                raise ConfigError(
                    "--regressed needs the baseline's prediction for each row. Give"
                    " --baseline-prediction, or --baseline with --id."
                )
            yield self._outcomes.in_cell("to_wrong")
        if query.cell is not None:
            yield self._cell(query.cell)
        if self._class is not None and not self._class_taken:
            yield ~self._class_cell("tn", self._class)
        for column, values in self._segment.items():
            wanted = pl.Series(values, dtype=pl.String).implode()
            yield self._name(column).is_in(wanted, nulls_equal=True)

    def _cell(self, cell: str) -> pl.Expr:
        classes = self._measured.classes
        if "prediction" not in self._measured.provides:
            raise ConfigError("--cell needs predictions. Give --prediction, or --cutoff.")
        if cell in CELLS:
            if (of := self._class or classes.positive) is None:
                raise ConfigError(
                    f"--cell {cell} is of one class. Name it with --class, or give the cell as"
                    f" ACTUAL:PREDICTED. The classes are {listing(classes.names)}."
                )
            return self._class_cell(cell, of)
        # A class may have a colon in its name.
        for at in (at for at, character in enumerate(cell) if character == ":"):
            actual, predicted = classes.find(cell[:at]), classes.find(cell[at + 1 :])
            if actual and (predicted or cell[at + 1 :] in ("", "(invalid)")):
                position = classes.names.index
                return self._outcomes.confuses(
                    position(actual), position(predicted) if predicted else None
                )
        raise ConfigError(
            f"There is no cell {quoted(cell)}. Give tp, fp, fn, tn or ACTUAL:PREDICTED, of the"
            f" classes {listing(classes.names)}. For invalid predictions, give 'ACTUAL:(invalid)'."
        )

    def _class_cell(self, cell: str, of: str) -> pl.Expr:
        if cell == "tn":
            return ~pl.any_horizontal(self._class_cell(c, of) for c in CELLS if c != "tn")
        position = pl.Series([self._measured.classes.names.index(of)])
        return self._outcomes.in_class_cell(cell, pl.lit(0, pl.Int64), position)

    def _name(self, column: str) -> pl.Expr:
        return segment_of_row(self._scan.plan, column)

    def _of_check(self, query: Query) -> Filter:
        limit, blamed = self._blamed(query)
        slicing = limit.check.slicing
        values = {f"{_SEGMENT} {at}": value_in(slicing, name) for at, name in enumerate(slicing)}
        segments = blamed.select(pl.col("id").cast(pl.Int64).alias(_SEGMENT), **values).unique()
        names = dict(zip(values, map(self._name, limit.check.slicing), strict=True))
        classes, outcomes = self._measured.classes, self._outcomes
        room = len(classes.names) + 1
        tests, possible = [pl.lit(False)], [pl.lit(False)]
        for cell, places in blame.by_cell(blamed):
            ids = places["id"].cast(pl.Int64)
            possible.append(outcomes.in_cell(cell))
            if blame.of_one_class(cell):
                keys = ids * room + classes.positions(places["class"])
                tests.append(outcomes.in_class_cell(cell, pl.col(_SEGMENT) * room, keys))
            else:
                tests.append(outcomes.in_cell(cell) & pl.col(_SEGMENT).is_in(ids.implode()))

        def apply(frame: pl.LazyFrame) -> pl.LazyFrame:
            if names:
                frame = frame.filter(pl.any_horizontal(possible)).with_columns(**names)
                frame = frame.join(
                    segments.lazy(), on=list(names), nulls_equal=True, maintain_order="left"
                )
            else:
                frame = frame.with_columns(pl.lit(0, pl.Int64).alias(_SEGMENT))
            return frame.filter(pl.any_horizontal(tests))

        return apply

    def _blamed(self, query: Query) -> tuple[Limit, pl.DataFrame]:
        """Of the entries asked for, those that breach; or else those waived; or else all."""
        source, measured = self._scan.source, self._measured
        verdicts = judge(source.gate, self._measurement, source.as_of.date())
        limits = {
            i: each for i, each in enumerate(verdicts.limits) if query.kind in (None, each.kind)
        }
        if not limits:
            raise ConfigError(
                f"The check {quoted(query.check)} has no limit of the kind {quoted(query.kind)},"
                f" only {listing(each.kind for each in verdicts.limits)}."
            )
        first = next(iter(limits.values()))
        if "label" in first.wanted.metric.needs:
            require_labels(source.gate, f"`rows` shows the errors behind {first.wanted.name}")
        own = class_of(first, measured)
        if first.check.per_class or (own and self._class in (None, own)):
            self._class, self._class_taken = self._class or own, True
        for statuses in (PROBLEMS, ("waived",), None):
            parts = []
            for position, limit in limits.items():
                if statuses is None:
                    found = blame.everywhere(limit, measured)
                else:
                    entries = verdicts.checks.filter(
                        pl.col("status").is_in(statuses), check=position
                    )
                    found = blame.places(limit, measured, entries)
                found = blame.blamed(limit, self._measurement, self._asked_for(limit, found))
                parts.append(found.select("id", "class", "cell", "values"))
            if (blamed := pl.concat(parts)).height:
                break
        if statuses is None:
            self.notes.append(
                "This check has no breach here, so these are the rows behind all its entries."
            )
        return first, blamed

    def _asked_for(self, limit: Limit, found: pl.DataFrame) -> pl.DataFrame:
        slicing = limit.check.slicing
        own = {find_column(column, slicing): values for column, values in self._segment.items()}
        if selection := {column: values for column, values in own.items() if column}:
            segments = self._measured.segments.slicing(slicing)
            found = found.filter(matching(segments, slicing, selection))
        if limit.check.per_class and self._class is not None:
            found = found.filter(pl.col("class") == self._class)
        return found


def _keep(condition: pl.Expr, frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.filter(condition)


def _values(measured: Evaluation, column: str, typed: Sequence[str | None]) -> list[str | None]:
    found = measured.segments.slicing([column])["values"].list.first()
    known = set(found)
    values = [None if v in _MISSING and v not in known else v for v in meant(found, typed)]
    for value in values:
        if value not in known:
            hint = suggestion(value, found.drop_nulls().head(1000)) if value else ""
            raise ConfigError(
                f"No row has {quoted(value)} in {quoted(column)}; the values found are"
                f" {listing(found)}.{hint}"
            )
    return values


def _class(classes: Classes, typed: object) -> str:
    if (name := classes.find(typed)) is None:
        raise ConfigError(
            f"There is no class {quoted(typed)}; the classes are {listing(classes.names)}."
            f"{suggestion(typed, classes.names[:1000])}"
        )
    return name
