"""Choosing the columns to search, and how to cut each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb, prod

import polars as pl

from cmgate.discovery import cuts, leaks
from cmgate.discovery.survey import Survey, survey
from cmgate.discovery.target import Side
from cmgate.errors import ConfigError, DataError, counted, listing
from cmgate.expressions.columns import Columns
from cmgate.expressions.dates import are_times
from cmgate.expressions.names import find_column, folded
from cmgate.expressions.numbers import are_numbers
from cmgate.expressions.rules import Rule, Value
from cmgate.planning.added_columns import is_added
from cmgate.planning.main_scan import LISTED
from cmgate.planning.plan import Key
from cmgate.planning.segment_keys import segment_key

MOST_VALUES, MOST_VALUES_IF_NAMED = 1_000, 50_000
MOST_SLICINGS, MOST_CANDIDATES = 2_000, 5_000_000
_FEW_NUMBERS, _FEW_CODES = 24, 60
_FIRST_ROWS = 10_000
_CODE_NAMES = re.compile(r"(^|_)(id|uuid|key|code|zip|zipcode|postcode|index)($|_)|^unnamed_")
_ID = "an id or free text"
_NARROW = "Name fewer columns with --columns, or lower --depth."

Cut = list[float] | str | None


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cut: Cut  # as `bins` has it
    values: int  # about how many segments it gives
    keys: list[Key]  # on each side
    rules: list[tuple[Rule, ...]]  # on each side, that its values must keep to be read


@dataclass(frozen=True, eq=False)
class Choice:
    columns: list[Column]
    skipped: dict[str, str]  # column -> why
    stored: int


class _Skip(Exception):
    """Why a column is left out."""


def choose(sides: Sequence[Side], named: Sequence[str], depth: int) -> Choice:
    """Columns that the user `named` are searched even if they look like leaks."""
    source = sides[0].source
    columns, gate = source.columns, source.gate
    every = list(dict.fromkeys([*_leaves(source.rows.schema), *gate.derive]))
    for name in named:
        columns.get(name)
    names = list(dict.fromkeys(find_column(n, every) or n for n in named)) or every
    roles = leaks.by_role(gate, every)
    reasons = {n: roles.get(n) or _unfit(n, sides, bool(named)) for n in names}
    skipped = {name: why for name, why in reasons.items() if why}
    names = [name for name in names if name not in skipped]
    if _slicings(len(names), depth) > MOST_SLICINGS:
        _refuse_many(_surely_usable(sides[0], names), depth)

    chosen = []
    surveys = [survey(side, names) for side in sides] if names else []
    for name in names:
        try:
            chosen.append(_column(name, sides, surveys, bool(named)))
        except _Skip as why:
            skipped[name] = str(why)
    if not chosen:
        raise nothing_to_search(source.rows.name, skipped)
    _refuse_many(len(chosen), depth)
    stored = sum(found.stored for found in surveys)
    _refuse_large(chosen, depth, stored)
    return Choice(chosen, skipped, stored)


def nothing_to_search(table: str, skipped: Mapping[str, str]) -> DataError:
    why = "; ".join(f"{listing([name])}: {why}" for name, why in list(skipped.items())[:20])
    return DataError(
        f"{table} has no column to search ({why}). Add columns that describe the rows, or make"
        " some with --derive."
    )


def _leaves(schema: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    """The table's own columns, with each struct as its fields."""
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Struct):
            yield from _leaves(dtype.to_schema(), f"{prefix}{name}.")
        elif not (name == LISTED or is_added(name) or name.endswith(" (baseline)")):
            yield prefix + name


def _unfit(name: str, sides: Sequence[Side], named: bool) -> str | None:
    """Why a column is skipped, as far as its name and type tell."""
    if not name.strip():
        return "has no name"
    for side in sides:
        columns = side.source.columns
        if not columns.has(name):
            return "the baseline lacks it"
        dtype = columns.get(name).dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            return "holds lists or bytes"
    return None if named else leaks.by_name(name)


def _column(name: str, sides: Sequence[Side], surveys: Sequence[Survey], named: bool) -> Column:
    source, seen = sides[0].source, surveys[0]
    values, distinct = seen.sample[name], max(found.distinct[name] for found in surveys)
    if seen.distinct[name] < 2:
        raise _Skip("has one value")
    if folded(name) in leaks.sources_of_outcomes(source.gate) and leaks.decides(
        values, seen.outcomes
    ):
        raise _Skip("the label or the model's output is derived from it")
    given = find_column(name, source.gate.bins)
    cut: Cut = source.gate.bins[given] if given else None
    ordered = None if given else _ordered(name, values, sides[0])
    if ordered is not None:
        cut = _cut(name, ordered, distinct, seen, named)
    if cut is None and not given:
        most = MOST_VALUES_IF_NAMED if named else MOST_VALUES
        if distinct > most * 1.05:  # the count is an estimate
            raise _Skip(f"{_ID} (over {most:,} values)")
        if not named:
            if distinct > max(_FEW_CODES, seen.stored / 2) or distinct >= max(len(values), 20):
                raise _Skip(_ID)
            if why := leaks.by_values(values, seen.outcomes, sides[0].scan.outcomes.classes):
                raise _Skip(why)
    keys, rules = [], []
    for side in sides:
        gate = side.source.gate.model_copy(update={"bins": {name: cut} if cut else {}})
        try:
            key, own = segment_key(gate, side.source.columns, name)
        except DataError:
            if given:
                raise
            raise _Skip("its numbers or dates can be read in two ways") from None
        keys.append(key)
        rules.append(own)
    if isinstance(cut, str):
        distinct = min(distinct, 40)
    return Column(name, cut, len(cut) + 2 if isinstance(cut, list) else distinct, keys, rules)


def _ordered(name: str, values: pl.Series, side: Side) -> pl.Series | None:
    """The values as numbers or as times, if that is what they all are."""
    frame = values.to_frame("value")
    columns = Columns(name, frame.schema, lambda _, rows: frame.head(rows), {}, side.source.as_of)
    numbers, times = values.dtype.is_numeric(), isinstance(values.dtype, pl.Date | pl.Datetime)
    if values.dtype == pl.String:
        text = values.unique(maintain_order=True).head(200).str.strip_chars().drop_nulls()
        if not text.str.contains(r"\d").any():
            return None
        times = not are_numbers(text) and are_times(text)
        numbers = are_numbers(text) and not text.str.contains(r"^0\d").any()  # 01234 is a code
    if not (numbers or times):
        return None
    try:
        read: Value = columns.number("value") if numbers else columns.time("value")
    except DataError:
        return None
    if any(frame.select(rule.broken.any()).item() for rule in read.rules):
        return None
    return frame.select(read.expr.cast(pl.Float64) if numbers else read.expr).to_series()


def _cut(name: str, ordered: pl.Series, distinct: int, seen: Survey, named: bool) -> Cut:
    """How to cut numbers or times; None if each value is a segment."""
    if ordered.dtype.is_temporal():
        return cuts.period(ordered.drop_nulls())
    numbers = ordered.filter(ordered.is_finite())
    if distinct <= _FEW_NUMBERS or numbers.is_empty():
        return None
    if (numbers == numbers.floor()).all():
        low, high = numbers.sort()[[0, -1]]
        if _CODE_NAMES.search(leaks.words(name)) or (low in (0, 1) and high <= _FEW_CODES):
            return None
        serial = high - low < 2 * seen.stored or len(numbers) >= _FIRST_ROWS
        if serial and numbers.n_unique() == len(numbers) and not named:
            raise _Skip(_ID)
    if not named and (why := leaks.by_ranks(ordered, seen.outcomes)):
        raise _Skip(why)
    return cuts.edges(numbers) or [numbers[0] + 1]


def _surely_usable(side: Side, names: Sequence[str]) -> int:
    """How many columns the first rows show to be worth searching, to refuse without a scan."""
    source = side.source
    stored = [name for name in names if name in source.rows.schema]
    first = source.rows.peek(stored, _FIRST_ROWS)
    return sum(
        (values := column.n_unique()) > 1 and (column.dtype.is_float() or values <= _FEW_CODES)
        for column in first
    )


def _slicings(columns: int, depth: int) -> int:
    return sum(comb(columns, size) for size in range(1, depth + 1))


def _refuse_many(columns: int, depth: int) -> None:
    if (number := _slicings(columns, depth)) > MOST_SLICINGS:
        raise ConfigError(
            f"{counted(columns, 'column')} at depth {depth} make {number:,} combinations, and the"
            f" limit is {MOST_SLICINGS:,}. {_NARROW}"
        )


def _refuse_large(columns: Sequence[Column], depth: int, stored: int) -> None:
    number = sum(
        min(prod(column.values for column in crossed), stored)
        for size in range(1, depth + 1)
        for crossed in combinations(columns, size)
    )
    if number > MOST_CANDIDATES:
        largest = sorted(columns, key=lambda column: -column.values)[:3]
        raise ConfigError(
            f"At depth {depth} there may be {number:,} segments to search, and the limit is"
            f" {MOST_CANDIDATES:,}. {listing(c.name for c in largest)} have the most values."
            f" {_NARROW}"
        )
