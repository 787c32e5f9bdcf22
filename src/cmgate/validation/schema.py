"""The schema that a gate puts on a table's values. Pandera judges; this words its failures."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import SupportsFloat

import pandera.polars as pa
import polars as pl

from cmgate.counting.count import count, tally_of
from cmgate.counting.engine import Repeats, Rows
from cmgate.counting.ids import identity
from cmgate.counting.suspects import SuspectRows, fetch_suspects
from cmgate.counting.tally import Tallies
from cmgate.counting.totals import newest_times, traces
from cmgate.errors import DataError, counted, listing, private, quoted, suggestion
from cmgate.expressions.columns import Columns
from cmgate.expressions.names import folded
from cmgate.expressions.rules import BoundRule, RequiredRule, Rule
from cmgate.expressions.times import parse_duration
from cmgate.expressions.values import class_name, class_names, segment_name
from cmgate.gate.model import Gate
from cmgate.planning.main_scan import expected_key
from cmgate.planning.plan import Plan, columns_of
from cmgate.validation.columns import validate_columns
from cmgate.validation.witnesses import Constraint, Demanded, column_check, failures

__all__ = [
    "Validation",
    "broken_rules",
    "invalid",
    "repeats_sentence",
    "validate_columns",
]

_MOST_PROBLEMS = 12  # in one message


@dataclass
class Validation:
    """Gathers the schema of a scanned table, to report every violation together.

    A frame of `found` values has the `name` and `count` of each distinct value in a column.
    """

    rows: Rows
    plan: Plan
    tallies: Tallies
    constraints: list[Constraint] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # met while the classes were settled
    doubts: list[str] = field(default_factory=list)  # what could not be verified

    def allow(
        self, column: str, found: pl.DataFrame, names: Iterable[str | None], problem: str, fix: str
    ) -> None:
        """Only these names may occur. Missing values are for `require`."""
        allowed = [name for name in names if name is not None]

        def wording(failing: pl.Series) -> str:
            bad = found.filter(failing).sort("count", "name", descending=[True, False])
            hint = private(suggestion(bad["name"][0], allowed[:1000]))
            shown = listing(bad["name"], 3)
            return _sentence(column, int(bad["count"].sum()), problem, shown, fix + hint)

        self.demand(column, pa.Check.isin(allowed), found["name"], wording)

    def require(self, column: str, found: pl.DataFrame, problem: str, fix: str) -> None:
        """No value may be missing."""

        def wording(failing: pl.Series) -> str:
            return _sentence(column, int(found.filter(failing)["count"].sum()), problem, "", fix)

        self.demand(column, "not_nullable", found["name"], wording)

    def some(self, column: str, amount: SupportsFloat, problem: str) -> None:
        """There must be more than none of something. `problem` is the whole sentence."""
        self.demand(column, pa.Check.gt(0), pl.Series([float(amount)]), partial(_always, problem))

    def forbid(self, column: str, values: pl.Series, banned: Iterable[str], problem: str) -> None:
        """None of the `banned` may be among the values. `problem` is the whole sentence."""
        self.demand(column, pa.Check.notin(list(banned)), values, partial(_always, problem))

    def distinct(self, column: str, values: pl.Series, problem: str) -> None:
        """No two values may be equal. `problem` is the whole sentence."""
        repeated = values.filter(values.is_duplicated())  # the others are no witnesses
        self.demand(column, "field_uniqueness", repeated, partial(_always, problem))

    def limit_missing(self, column: str, found: pl.DataFrame, share: float, problem: str) -> None:
        """At most this share of the rows may be missing. `problem` is the whole sentence."""

        def few_are_missing(values: pl.Series) -> bool:
            missing = found["count"].filter(values.head(found.height).is_null()).sum()
            return float(missing) <= share * float(found["count"].sum()) * (1 + 1e-12)

        check = column_check(few_are_missing, f"at most {share:.2%} missing")
        self.demand(column, check, found["name"], partial(_always, problem))

    def expect(self, gate: Gate, as_of: datetime) -> None:
        """What `expect` says of values and of freshness."""
        for name, expect in gate.expect.items():
            if expect.values or expect.present:
                key = expected_key(gate, name)
                found = _names_found(tally_of(self.tallies, (key,)).frame, key)
                if expect.values:
                    problem = f"outside {listing(expect.values)}"
                    self.allow(name, found, class_names(expect.values), problem, _fix(name))
                if expect.present:
                    self._present(name, found["name"], class_names(expect.present))
        for name, newest in newest_times(self.plan, self.tallies).items():
            self._fresh(name, newest, str(gate.expect[name].newer_than), as_of)

    def unique(self, gate: Gate, columns: Columns, rows: Rows | None = None) -> None:
        """The `id`, and what `expect` calls unique, must not repeat among the evaluated rows.

        `rows` are the table's own, if the counted ones repeat them on purpose.
        """
        for names, fix in _unique_columns(gate).items():
            validate_columns(self.rows.name, columns, [(name, "single values") for name in names])
            ids = [identity(columns.identifier(name)) for name in names]
            repeats = (rows or self.rows).repeats(ids, self.plan.evaluated)
            if list(names) == gate.columns.id and repeats.without_id:
                self._missing_ids(gate, rows or self.rows, ids, repeats.without_id)
            witnesses = _spelt(repeats)
            twice = pl.concat([witnesses, witnesses])
            self.distinct(", ".join(names), twice, repeats_sentence(names, repeats, fix))

    def demand(
        self,
        column: str,
        check: Demanded,
        witnesses: pl.Series,
        wording: Callable[[pl.Series], str],
    ) -> None:
        self.constraints.append(Constraint(column, check, witnesses, wording))

    def finish(self) -> None:
        """Raise DataError if anything is violated."""
        if problems := self.violations():
            raise invalid(self.rows.name, problems)

    def violations(self) -> list[str]:
        return [*failures([*self._of_rules(), *self.constraints]), *self.problems]

    def _missing_ids(self, gate: Gate, rows: Rows, ids: Sequence[pl.Expr], missing: int) -> None:
        """The search for repeats cannot judge rows without an id."""
        names = gate.columns.id or ()
        known = pl.all_horizontal(part.is_not_null() for part in ids)
        self.some(
            ", ".join(names),
            rows.where(known).peek(columns_of(ids), 1).height,
            f"column {listing(names)} is missing on every row, so it is no id. Fill it, or drop"
            " `id` (--id).",
        )
        unlabelled = gate.label_table and gate.label_table.fill_missing is None
        if missing > 1 and not unlabelled:
            self.doubts.append(
                f"{counted(missing, 'row')} have no {listing(names)}, so some of them may have been"
                " written twice. Give each an id, or leave them out with `where`."
            )

    def _present(self, column: str, names: pl.Series, wanted: Sequence[str | None]) -> None:
        def wording(_: pl.Series) -> str:
            absent = listing(name for name in wanted if name not in set(names))
            others = private(f"; it has {listing(names)}")
            return f"column {quoted(column)} lacks {absent}{others}. {_fix(column)}"

        has_all = column_check(lambda values: set(wanted) <= set(values), "present")
        self.demand(column, has_all, names, wording)

    def _fresh(self, column: str, newest: datetime | None, limit: str, as_of: datetime) -> None:
        age = "has no times" if newest is None else f"ends at {newest:%Y-%m-%d %H:%M} UTC"
        sentence = (
            f"column {quoted(column)} {age}, not within {limit} of {as_of:%Y-%m-%d %H:%M} UTC."
            " The table is stale: refresh it, or give --as-of for a backfill."
        )
        oldest = as_of - min(parse_duration(limit), as_of - datetime.min.replace(tzinfo=UTC))
        check = pa.Check.ge(oldest.replace(tzinfo=None), ignore_na=False)
        witness = pl.Series([newest and newest.replace(tzinfo=None)], dtype=pl.Datetime)
        self.demand(column, check, witness, partial(_always, sentence))

    def _of_rules(self) -> Iterator[Constraint]:
        """A bound is judged on its extreme, and any other rule on the rows that the scan marked."""
        found = traces(self.plan, self.tallies)
        marked = [r for r, trace in found.items() if not isinstance(r, BoundRule) and trace.item()]
        suspects = fetch_suspects(self.rows, self.plan, marked)
        if any(each.cells.is_empty() for each in suspects.values()):
            raise DataError(f"{self.rows.name} changed while it was read. Run again.")
        for rule, trace in found.items():
            wording = partial(self._broken, rule, suspects.get(rule))
            if isinstance(rule, BoundRule):
                check = pa.Check.ge(rule.bound) if rule.side == "min" else pa.Check.le(rule.bound)
                yield Constraint(rule.column, check, trace.drop_nulls(), wording)
            elif isinstance(rule, RequiredRule):
                nulls = pl.repeat(None, int(rule in suspects), dtype=pl.String, eager=True)
                yield Constraint(rule.column, "not_nullable", nulls, wording)
            else:
                cells = suspects[rule].cells if rule in suspects else pl.Series()
                yield Constraint(rule.column, _row_check(rule), cells, wording)

    def _broken(self, rule: Rule, suspects: SuspectRows | None, _: pl.Series) -> str:
        suspects = suspects or fetch_suspects(self.rows, self.plan, [rule])[rule]
        shown = listing(suspects.examples) if any(suspects.examples) else ""
        return _sentence(rule.column, suspects.rows, rule.problem, shown, rule.fix)


def broken_rules(rows: Rows, rules: Sequence[Rule]) -> list[str]:
    """What these rules find wrong with the rows, in a scan of their own."""
    plan = Plan(None, None, {}, (), {}, {}, {}, tuple(rules))
    return Validation(rows, plan, count(rows, plan)).violations() if rules else []


def _row_check(rule: Rule) -> pa.Check:
    def holds(rows: pl.Series) -> bool:
        return rows.struct.unnest().filter(rule.broken).is_empty()

    return column_check(holds, f"no rows {rule.problem}")


def _unique_columns(gate: Gate) -> dict[tuple[str, ...], str]:
    """Each set of columns that must not repeat, with what to do if it does."""
    found: dict[tuple[str, ...], str] = {
        (name,): _fix(name) for name, expect in gate.expect.items() if expect.unique
    }
    ids, clusters = gate.columns.id or (), gate.columns.cluster or ()
    if ids and set(map(folded, ids)) != set(map(folded, clusters)):
        found[tuple(ids)] = (
            "Were some rows written twice? If rows share an id on purpose, name the same column"
            " as `cluster` (--cluster)."
        )
    return found


def _always(sentence: str, _: pl.Series) -> str:
    return sentence


def _fix(column: str) -> str:
    return f"Fix the data, or change `expect.{column}`."


def _sentence(column: str, rows: int, problem: str, shown: str, fix: str) -> str:
    example = private(f", such as {shown}") if shown else ""
    return f"column {quoted(column)} has {counted(rows, 'row')} {problem}{example}. {fix}"


def repeats_sentence(names: Sequence[str], repeats: Repeats, fix: str, noun: str = "id") -> str:
    shown = _spelt(repeats)
    return (
        f"column {listing(names)} has {counted(repeats.ids, noun)} repeated on"
        f" {counted(repeats.rows, 'row')}{private(f', such as {listing(shown)}')}. {fix}"
    )


def _spelt(repeats: Repeats) -> pl.Series:
    """The examples as text."""
    parts = (
        pl.Series([str(each) for each in part.to_list()], dtype=pl.String)
        if part.dtype.is_nested() or part.dtype == pl.Binary
        else part.to_frame("id").select(segment_name(pl.first(), part.dtype)).to_series()
        for part in repeats.examples
    )
    texts = [pl.lit(part).fill_null("null") for part in parts]
    return pl.select(pl.concat_str(texts, separator=", ")).to_series()


def invalid(table: str, problems: Sequence[str]) -> DataError:
    """One error for all that is wrong with a table."""
    if len(problems) == 1:
        return DataError(f"{table}: {problems[0]}")
    more = len(problems) - _MOST_PROBLEMS
    shown = [*problems[:_MOST_PROBLEMS], *([f"and {more:,} more."] if more > 0 else [])]
    return DataError("\n- ".join([f"{table} has {len(problems)} problems:", *shown]))


def _names_found(tally: pl.DataFrame, key: str) -> pl.DataFrame:
    """The `name` and `count` of each class in one key of a tally."""
    counts = tally.group_by(key).agg(pl.col("count").sum())
    name = class_name(pl.col(key), tally.schema[key]).alias("name")
    return counts.group_by(name).agg(pl.col("count").sum()).sort("name")
