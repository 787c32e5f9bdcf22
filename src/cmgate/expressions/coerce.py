"""Reading a term as a number, a time, a flag or text, however the table stores it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Literal

import polars as pl

from cmgate.errors import DataError, quoted
from cmgate.expressions import spelling
from cmgate.expressions.dates import are_times, parse_time
from cmgate.expressions.numbers import are_numbers, parse_number
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import UTC_TIME, Term
from cmgate.expressions.times import as_utc
from cmgate.expressions.values import (
    MISSING_TEXT,
    as_it_looks,
    is_missing,
    is_missing_word,
    is_text,
    segment_name,
    within_calendar,
)

Kind = Literal["number", "time", "flag", "text", "other"]
Peek = Callable[[Sequence[str], int], pl.DataFrame]

FIRST_ROWS = 10_000
_GROWTH = 32


def stored_kind(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    if isinstance(dtype, pl.Date | pl.Datetime):
        return "time"
    if dtype == pl.Boolean:
        return "flag"
    return "text" if is_text(dtype) else "other"


class Coercer:
    """Converts terms. It learns how a text column is spelt once, from the table's first rows."""

    def __init__(self, table: str, peek: Peek) -> None:
        self._table = table
        self._peek = peek
        # Converting a term once also makes its rules once.
        self._sample = cache(self._read_sample)
        self.kind = cache(self._kind)
        self.number = cache(self._number)
        self.time = cache(self._time)
        self.flag = cache(self._flag)

    def to(self, kind: Kind, term: Term) -> Term:
        """The term as SQL sees it: in the wanted kind, with NaN and blank text as null."""
        if kind == "number":
            return without_nan(self.number(term))
        if kind == "time":
            return self.time(term)
        if kind == "flag":
            return self.flag(term)
        return self.text(term) if kind == "text" else term

    def plain(self, term: Term) -> Term:
        """The term as SQL sees it, in the kind in which it is stored."""
        return self.to(stored_kind(term.dtype), term)

    def text(self, term: Term) -> Term:
        if term.computed and term.dtype == pl.String:
            return term
        if not is_text(term.dtype):
            return term.becomes(segment_name(term.expr, term.dtype), pl.String())
        text = trimmed(term)
        text = pl.when(~text.is_in(MISSING_TEXT)).then(text)
        return term.becomes(as_it_looks(text), pl.String())

    def missing(self, term: Term) -> pl.Expr:
        """True where the term has no value, and else false."""
        words = self.kind(term) == "text"
        if words and term.computed:
            return term.expr.is_null()
        return is_missing(term.expr, term.dtype, words=words)

    def holds_json(self, term: Term) -> bool:
        """Whether the term is text that holds JSON objects or arrays."""
        if not is_text(term.dtype) or term.constant is not None:
            return False
        first = self._first(term)
        return first.is_empty() or spelling.mostly(first.str.contains(r"^[\[{]"))

    def holds_python(self, term: Term) -> bool:
        """Whether text that `holds_json` has Python's quotes, as when pandas saved it."""
        return bool(self._first(term).str.contains(r"^[\[{\s]+'").any())

    def holds_flags(self, term: Term) -> bool:
        """Whether the term can stand alone as a condition. Ones and zeros are numbers."""
        if not is_text(term.dtype) or term.constant is not None:
            return term.dtype in (pl.Boolean, pl.Null)
        first = self._first(term)
        return first.is_empty() or spelling.mostly_among(first, spelling.FLAG_WORDS)

    def _kind(self, term: Term) -> Kind:
        """What the term holds, which for text may be numbers, times or flags."""
        if not is_text(term.dtype) or term.constant is not None:
            return stored_kind(term.dtype)
        first = self._first(term)
        if spelling.mostly_among(first, spelling.TRUE_FALSE):
            return "flag"
        if are_numbers(first):
            return "number"
        return "time" if are_times(first) else "text"

    def _number(self, term: Term) -> Term:
        if isinstance(term.constant, str | bool):
            return Term.of(_typed_number(term.constant))
        if term.dtype.is_integer() or term.dtype.is_float():
            return term
        if is_text(term.dtype):
            if not spelling.mostly_among(self._first(term), spelling.TRUE_FALSE):
                return parse_number(_as_string(term), partial(self._samples, term))
            term = self.flag(term)
        elif not (term.dtype.is_decimal() or term.dtype in (pl.Boolean, pl.Null)):
            raise self._wrong_type(term, "numbers")
        return term.becomes(term.expr.cast(pl.Float64), pl.Float64())

    def _time(self, term: Term) -> Term:
        if term.constant is not None:
            moment = as_utc(re.sub(r"^\d{4}-\d\d$", r"\g<0>-01", str(term.constant)))
            if moment is None:
                raise SqlError(
                    f"{quoted(term.constant)} is not a date. Write it in quotes, "
                    "as '2027-01-31' or '2027-01-31 09:30:00'."
                )
            return Term.of(moment)
        if isinstance(term.dtype, pl.Date | pl.Datetime):
            return term.becomes(within_calendar(term.expr, term.dtype).cast(UTC_TIME), UTC_TIME)
        if term.dtype == pl.Null:
            return term.becomes(term.expr.cast(UTC_TIME), UTC_TIME)
        if term.dtype.is_integer():  # 20270131
            return parse_time(_as_string(term), lambda: iter([pl.Series(dtype=pl.String)]))
        if is_text(term.dtype):
            return parse_time(_as_string(term), partial(self._samples, term))
        raise self._wrong_type(term, "dates or times")

    def _flag(self, term: Term) -> Term:
        if term.dtype == pl.Boolean:
            return term
        if term.dtype == pl.Null:
            return term.becomes(term.expr.cast(pl.Boolean), pl.Boolean())
        if isinstance(term.constant, str):
            flag = pl.select(spelling.parse_flag(term.expr)).item()
            if flag is None:
                raise SqlError(f"{quoted(term.constant)} is neither true nor false.")
            return Term.of(flag)
        text = _as_string(term).expr
        flags = spelling.parse_flag(text)
        rule = term.rule(
            spelling.unreadable(text, flags),
            "that cannot be read as true or false",
            "Write true or false, and leave missing values empty.",
        )
        return term.becomes(flags, pl.Boolean(), rule)

    def _wrong_type(self, term: Term, wanted: str) -> DataError:
        return DataError(
            f"Column {quoted(term.name)} of {self._table} holds {term.dtype}, where {wanted} are "
            "needed. Name another column, or derive one of that type."
        )

    def _first(self, term: Term) -> pl.Series:
        return next(self._samples(term), pl.Series(dtype=pl.String))

    def _samples(self, term: Term) -> Iterator[pl.Series]:
        """The values of ever more rows, up to all of them, leaving out samples with none."""
        rows, more = FIRST_ROWS, True
        while more:
            sample, more = self._sample(term, rows)
            if sample.len():
                yield sample
            rows *= _GROWTH

    def _read_sample(self, term: Term, rows: int) -> tuple[pl.Series, bool]:
        frame = self._peek(list(dict.fromkeys(term.expr.meta.root_names())), rows)
        text = frame.select(trimmed(term).unique(maintain_order=True).alias("text")).to_series()
        return text.filter(~spelling.evaluate(text, is_missing_word)), frame.height >= rows


def trimmed(term: Term) -> pl.Expr:
    return _as_string(term).expr.str.strip_chars()


def without_nan(term: Term) -> Term:
    if term.constant is not None or not term.dtype.is_float():
        return term
    return term.becomes(term.expr.fill_nan(None), term.dtype)


def _as_string(term: Term) -> Term:
    return term if term.dtype == pl.String else term.becomes(term.expr.cast(pl.String), pl.String())


def _typed_number(typed: str | bool) -> int | float:
    for parse in (int, float):
        try:
            return parse(typed)
        except ValueError:
            continue
    raise SqlError(f"{quoted(typed)} is not a number.")
