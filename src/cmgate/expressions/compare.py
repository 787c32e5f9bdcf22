"""Comparisons that mean the same on a typed column and on its export as text.

With `filtering`, the caller treats null as false. That allows the plain forms from which Polars
can skip files and row groups.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

import polars as pl

from cmgate.errors import quoted
from cmgate.expressions.coerce import Coercer, Kind, stored_kind, trimmed, without_nan
from cmgate.expressions.spelling import TRUE_FALSE
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import Term, rules_of
from cmgate.expressions.times import as_utc
from cmgate.expressions.values import MISSING_TEXT, as_it_looks, class_name, is_text

OPERATORS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "<=>": pl.Expr.eq_missing,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_EXACT_IN_FLOAT = 2**53


def compare(coerce: Coercer, op: str, left: Term, right: Term, filtering: bool = False) -> Term:
    if left.constant is not None and right.constant is None:
        op, left, right = _MIRRORED.get(op, op), right, left
    ordered = op in _MIRRORED
    if op in ("=", "!=") and right.constant is not None and left.constant is None:
        found = among(coerce, left, [right], filtering and op == "=")
        return found if op == "=" else found.becomes(~found.expr, found.dtype)
    kind = common_kind(coerce, [left, right], ordered)
    if kind == "text" and not ordered:
        # By name, so that 1 equals 1.0 as it did before the export, and 01 stays apart.
        names = [_name(term) for term in (left, right)]
        return _truth(OPERATORS[op](*names), left, right)
    if right.constant is not None and op != "<=>":
        return _against_constant(coerce, op, kind, left, coerce.to(kind, right), filtering)
    if kind == "number" and pl.Float32 in (left.dtype, right.dtype) and right.constant is None:
        left, right = (_narrow(coerce.number(term)) for term in (left, right))
    left, right = coerce.to(kind, left), coerce.to(kind, right)
    return _truth(OPERATORS[op](left.expr, right.expr), left, right)


def _name(term: Term) -> pl.Expr:
    name = class_name(term.expr, term.dtype)
    return name.fill_null(trimmed(term)) if term.computed and is_text(term.dtype) else name


def among(coerce: Coercer, term: Term, options: Sequence[Term], filtering: bool) -> Term:
    """Whether the term equals one of some constants."""
    kind = common_kind(coerce, [term, *options], ordered=False)
    if kind == "text":
        return _among_texts(term, [str(option.constant) for option in options], filtering)
    if kind == "other" and len(options) > 1:
        return joined("OR", [among(coerce, term, [option], filtering) for option in options])
    for option in options:
        if kind == "number" and re.match(r"0\d+$", str(option.constant)):
            raise SqlError(
                f"{quoted(term.name)} is compared as a number, so it has no leading zero to match "
                f"{quoted(option.constant)}. Write the number without quotes."
            )
    options = [coerce.to(kind, option) for option in options]
    if len(options) == 1:
        return _against_constant(coerce, "=", kind, term, options[0], filtering)
    values = [option.constant for option in options]
    if kind == "time" and term.dtype == pl.Date:
        values = [value.date() for value in values if value.time() == time()]
    else:
        term = _exact(coerce, term, values) if kind == "number" else coerce.to(kind, term)
    if term.dtype.is_integer():
        values = [int(value) for value in values if value % 1 == 0]
    elif term.dtype.is_float():
        term, values = term if filtering else without_nan(term), list(map(float, values))
    # A number outside the column's range becomes null, and matches nothing.
    listed = pl.Series(values, dtype=term.dtype, strict=False).drop_nulls()
    return _truth(term.expr.is_in(listed.implode()), term)


def joined(op: str, terms: Sequence[Term]) -> Term:
    """AND or OR of conditions. In halves, because a long chain would overflow Polars' stack."""
    if len(terms) == 1:
        return terms[0]
    left, right = joined(op, terms[: len(terms) // 2]), joined(op, terms[len(terms) // 2 :])
    return _truth(left.expr & right.expr if op == "AND" else left.expr | right.expr, left, right)


def common_kind(coerce: Coercer, terms: Sequence[Term], ordered: bool) -> Kind:
    """The kind in which terms meet. Text gives way to any other, and else to what it holds."""
    kinds = {stored_kind(term.dtype) for term in terms if term.dtype != pl.Null}
    if kinds == {"text"}:
        return _kind_of_texts(coerce, [term for term in terms if term.dtype != pl.Null], ordered)
    if "number" in kinds and any(isinstance(term.dtype, pl.Duration) for term in terms):
        raise SqlError("A length of time needs a unit. Compare it with one like INTERVAL '7 days'.")
    if "other" in kinds or not kinds:
        return "other"
    if "time" in kinds:
        return "time"
    if "number" not in kinds:
        return "flag"
    # Against a date, a whole number can only be one too, as in 20270131.
    return "time" if any(_is_date(t) or coerce.kind(t) == "time" for t in terms) else "number"


def _kind_of_texts(coerce: Coercer, terms: Sequence[Term], ordered: bool) -> Kind:
    constants = [term for term in terms if term.constant is not None]
    columns = [term for term in terms if term.constant is None]
    if ordered and {coerce.kind(term) for term in columns} == {"time"}:
        return "time"
    if all(map(_is_date, constants)):
        held = {coerce.kind(term) for term in columns}
        if ("time" in held or constants) and held and held <= {"time", "number"}:
            return "time"
    numeric = all(re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", term.constant) for term in constants)
    if ordered and numeric and "number" in map(coerce.kind, columns):
        return "number"
    return "text"


def _is_date(term: Term) -> bool:
    text = term.constant
    return isinstance(text, str) and text[4:5] == "-" and as_utc(text) is not None


def _among_texts(term: Term, wanted: Sequence[str], filtering: bool) -> Term:
    spellings = set()
    for value in map(str.strip, wanted):
        spellings.add(value)
        if whole := re.fullmatch(r"(-?(?:0|[1-9]\d*))(?:\.0)?", value):
            spellings |= {whole[1], whole[1] + ".0", whole[1] + ",0"}
        word = {"1": "true", "0": "false"}.get(value, value.lower())
        if word in TRUE_FALSE:
            spellings |= {word, word.upper(), word.title()}
    text = trimmed(term)
    if any(" " in each or not each.isascii() for each in spellings):
        text = as_it_looks(text)
    found = text == min(spellings) if len(spellings) == 1 else text.is_in(sorted(spellings))
    if "" in spellings:  # whoever writes = '' or != '' means blank, which a CSV holds as null
        return _truth(found | text.is_null(), term)
    if filtering or term.computed:
        return _truth(found, term)
    return _truth(pl.when(~text.is_in(MISSING_TEXT)).then(found), term)


def _against_constant(
    coerce: Coercer, op: str, kind: Kind, term: Term, other: Term, filtering: bool
) -> Term:
    if kind == "time" and stored_kind(term.dtype) == "time":
        bound = _in_own_type(other.constant, term.dtype)
        if bound is None and term.dtype == pl.Date and op in _MIRRORED:
            # Between two midnights: every date is either after that day or not.
            op, bound = ">" if op[0] == ">" else "<=", pl.lit(other.constant.date())
        if bound is not None:
            return _truth(OPERATORS[op](term.expr, bound), term)
    if kind == "other" and term.dtype == pl.Time and isinstance(other.constant, str):
        other = other.becomes(other.expr.str.to_time(), term.dtype)
    if kind != "number":
        term = coerce.to(kind, term)
        return _truth(OPERATORS[op](term.expr, other.expr), term)
    term = _exact(coerce, term, [other.constant])
    if not filtering:
        term = without_nan(term)
    holds = OPERATORS[op](term.expr, other.expr)
    if filtering and term.dtype.is_float() and op in (">", ">="):
        holds &= term.expr.is_not_nan()  # Polars puts NaN above every number
    return _truth(holds, term)


def _in_own_type(moment: datetime, dtype: pl.DataType) -> pl.Expr | None:
    """The moment as a constant of a column's own type, if that type can hold it exactly."""
    if not isinstance(dtype, pl.Datetime):
        day: date = moment.date()
        return pl.lit(day) if moment.time() == time() else None
    micros = (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
    ticks, rest = divmod(micros * 1000, {"ms": 10**6, "us": 1000, "ns": 1}[dtype.time_unit])
    return None if rest or abs(ticks) >= 2**63 else pl.lit(ticks, pl.Int64).cast(dtype)


def _exact(coerce: Coercer, term: Term, values: Sequence[float]) -> Term:
    """The term as a number. Long ids stay whole, since Float64 would merge neighbours."""
    number = coerce.number(term)
    if (is_text(term.dtype) or term.dtype.is_decimal()) and any(
        isinstance(value, int) and abs(value) >= _EXACT_IN_FLOAT for value in values
    ):
        whole = pl.coalesce(e.cast(pl.Int128, strict=False) for e in (trimmed(term), number.expr))
        return number.becomes(whole, pl.Int128())
    return number


def _narrow(term: Term) -> Term:
    return term.becomes(term.expr.cast(pl.Float32), pl.Float32())


def _truth(expr: pl.Expr, *terms: Term) -> Term:
    return replace(terms[0].becomes(expr, pl.Boolean()), rules=rules_of(terms))
