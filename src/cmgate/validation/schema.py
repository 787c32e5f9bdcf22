"""Pandera's two checks: the columns before the scan, and the values on the tallies after it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors
from polars.datatypes import DataTypeClass

from cmgate.counting.count import NEWEST, WHOLE, examples, tally_of
from cmgate.counting.engine import Rows
from cmgate.counting.tally import Tallies
from cmgate.errors import DataError, counted, listing, quoted, suggestion
from cmgate.expressions.columns import Columns
from cmgate.expressions.times import parse_duration
from cmgate.expressions.values import class_name, class_names, is_text
from cmgate.gate.model import Gate
from cmgate.planning.main_scan import expected_key
from cmgate.planning.plan import Plan

MISSING = ""  # stands for null among the names given to Pandera; no name is empty

_TypeTest = Callable[[pl.DataType], bool]
_TYPES: Mapping[str, _TypeTest] = {
    "classes": lambda t: _plain(t.inner if isinstance(t, pl.List | pl.Array) else t),
    "single values": lambda t: _plain(t),
    "number": lambda t: t.is_numeric() or is_text(t),
    "integer": lambda t: t.is_numeric() or is_text(t),
    "text": is_text,
    "boolean": lambda t: t == pl.Boolean or t.is_integer() or is_text(t),
    "date": lambda t: isinstance(t, pl.Date | pl.Datetime) or is_text(t),
    "timestamp": lambda t: isinstance(t, pl.Date | pl.Datetime) or is_text(t),
}


def _plain(dtype: pl.DataType | DataTypeClass) -> bool:
    return not dtype.is_nested() and dtype != pl.Object


def _failures(columns: Mapping[str, pa.Column], frame: pl.DataFrame) -> pl.DataFrame:
    """Each failure's `column`, `check` and row `index`. No environment variable turns it off."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            pa.DataFrameSchema(dict(columns)).validate(frame, lazy=True)
        except SchemaErrors as errors:
            failures: pl.DataFrame = errors.failure_cases
            return failures
    return pl.DataFrame(schema={"column": pl.String, "failure_case": pl.String, "index": pl.Int32})


def validate_columns(
    table: str, columns: Columns, needed: Sequence[tuple[str, str | None]]
) -> None:
    """Each named column must exist, and hold that kind of value if one is given."""
    found = {
        f"c{i}": columns.get(name).dtype for i, (name, _) in enumerate(needed) if columns.has(name)
    }

    def holds(kind: str, data: pa.PolarsData) -> bool:
        dtype = data.lazyframe.collect_schema()[data.key]
        return dtype == pl.Null or _TYPES[kind](dtype)

    kinds = {f"c{i}": kind for i, (_, kind) in enumerate(needed)}
    typed = {
        name: pa.Column(checks=pa.Check(partial(holds, kind), name=kind), nullable=True)
        for name, kind in kinds.items()
        if kind and name in found
    }
    # Pandera cannot gather failures of these two sorts in one report.
    empty = pl.DataFrame(schema=found)
    absent = _failures(dict.fromkeys(kinds, pa.Column(nullable=True)), empty)["failure_case"]
    failed = {*absent, *_failures(typed, empty)["column"]}
    problems = []
    for name, kind in (need for i, need in enumerate(needed) if f"c{i}" in failed):
        try:
            dtype = columns.get(name).dtype
        except DataError as error:
            problems.append(str(error))
        else:
            problems.append(
                f"{table}: column {quoted(name)} is of type {dtype}, but must hold {kind}."
                " Name another column or a field of it (a.b), or convert it with `derive`."
            )
    if problems:
        raise DataError("\n".join(dict.fromkeys(problems)))


@dataclass(frozen=True, eq=False)
class Values:
    """The distinct values of a column, and what is demanded of them."""

    column: str
    found: pl.DataFrame  # `name`, and `count`
    check: pa.Check
    problem: str
    fix: str


@dataclass
class Validation:
    """Gathers all that is demanded of a scan's tallies, to report every violation together."""

    rows: Rows
    plan: Plan
    tallies: Tallies
    values: list[Values] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def allow(
        self, column: str, found: pl.DataFrame, names: Iterable[str | None], problem: str, fix: str
    ) -> None:
        allowed = [MISSING if name is None else name for name in names]
        self.values.append(Values(column, found, pa.Check.isin(allowed), problem, fix))

    def require(self, column: str, found: pl.DataFrame, problem: str, fix: str) -> None:
        """No value may be missing."""
        self.values.append(Values(column, found, pa.Check.ne(MISSING), problem, fix))

    def expect(self, gate: Gate, as_of: datetime) -> None:
        """Demand what `expect` says of values and of freshness."""
        for name, expect in gate.expect.items():
            if not (expect.values or expect.present):
                continue
            key = expected_key(gate, name)
            found = names_found(tally_of(self.tallies, (key,)).frame, key)
            fix = f"Fix the data, or change `expect.{name}`."
            if expect.values:
                allowed = [None, *class_names(expect.values)]
                self.allow(name, found, allowed, f"outside {listing(expect.values)}", fix)
            seen = set(found["name"])
            if absent := [v for v in class_names(expect.present or ()) if v not in seen]:
                others = listing(found["name"])
                self.problems.append(
                    f"column {quoted(name)} lacks {listing(absent)}; it has {others}. {fix}"
                )
        times = self.tallies[NEWEST].frame.row(0) if self.plan.newest else ()
        for name, newest in zip(self.plan.newest, times, strict=True):
            limit = str(gate.expect[name].newer_than)
            if newest is None or as_of - newest > parse_duration(limit):
                age = "has no times" if newest is None else f"ends at {newest:%Y-%m-%d %H:%M} UTC"
                self.problems.append(
                    f"column {quoted(name)} {age}, not within {limit} of {as_of:%Y-%m-%d %H:%M}"
                    " UTC. The table is stale: refresh it, or give --as-of for a backfill."
                )

    def finish(self) -> None:
        """Raise DataError if anything is violated."""
        frames = [
            v.found.select(pl.col("name").fill_null(MISSING).alias(f"v{i}"))
            for i, v in enumerate(self.values)
        ]
        schema = {
            f"v{i}": pa.Column(pl.String, v.check, nullable=True) for i, v in enumerate(self.values)
        }
        if self.plan.rules:
            frames.append(self.tallies[WHOLE].frame.drop(self.plan.flags))
            schema |= {
                name: pa.Column(pl.Int64, pa.Check.eq(0), nullable=True)
                for name in frames[-1].columns
            }
        tallest = max((frame.height for frame in frames), default=0)
        padded = [
            frame[name].extend_constant(None, tallest - frame.height)
            for frame in frames
            for name in frame.columns
        ]
        failures = _failures(schema, pl.DataFrame(padded))
        problems = [*self._broken_rules(failures), *self._bad_values(failures), *self.problems]
        if len(problems) == 1:
            raise DataError(f"{self.rows.name}: {problems[0]}")
        if problems:
            raise DataError(
                "\n- ".join([f"{self.rows.name} has {len(problems)} problems:", *problems])
            )

    def _broken_rules(self, failures: pl.DataFrame) -> Iterator[str]:
        failed = set(failures["column"])
        broken = {i: rule for i, rule in enumerate(self.plan.rules) if f"rule{i}" in failed}
        shown = examples(self.rows, self.plan, list(broken.values())) if broken else []
        for (i, rule), values in zip(broken.items(), shown, strict=True):
            rows = self.tallies[WHOLE].frame[f"rule{i}"].item()
            yield _sentence(rule.column, rows, rule.problem, listing(values), rule.fix)

    def _bad_values(self, failures: pl.DataFrame) -> Iterator[str]:
        for i, values in enumerate(self.values):
            bad = values.found[failures.filter(pl.col("column") == f"v{i}")["index"]]
            if bad.height:
                bad = bad.sort("count", "name", descending=[True, False])
                hint = suggestion(
                    bad["name"][0], (values.check.statistics or {}).get("allowed_values", ())[:1000]
                )
                shown = listing(bad["name"], 3)
                yield _sentence(
                    values.column, int(bad["count"].sum()), values.problem, shown, values.fix + hint
                )


def _sentence(column: str, rows: int, problem: str, shown: str, fix: str) -> str:
    example = "" if shown == "null" else f", such as {shown}"
    return f"column {quoted(column)} has {counted(rows, 'row')} {problem}{example}. {fix}"


def names_found(tally: pl.DataFrame, key: str) -> pl.DataFrame:
    """The `name` and `count` of each class in one key of a tally."""
    counts = tally.group_by(key).agg(pl.col("count").sum())
    name = class_name(pl.col(key), tally.schema[key]).alias("name")
    return counts.group_by(name).agg(pl.col("count").sum()).sort("name")
