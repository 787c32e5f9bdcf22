"""Turning parsed SQL into an expression, with each operand read as its use demands."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl

from cmgate.errors import listing, quoted
from cmgate.expressions.coerce import Coercer, Kind, stored_kind
from cmgate.expressions.compare import OPERATORS, among, common_kind, compare, joined
from cmgate.expressions.spelling import is_missing, unreadable
from cmgate.expressions.sql import OWN_FUNCTIONS, spelt, template
from cmgate.expressions.sql_parser import Call, Constant, Name, Node
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import UTC_TIME, Term, filled, rules_of, slot
from cmgate.expressions.values import is_text

CALENDAR = {"hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
_TRUNCATIONS = {"second": "1s", "minute": "1m"} | CALENDAR
_MOST_BYTES = 2_000_000  # of one expression, with every derived column written out
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}

# What functions and operators take. The last kind repeats; "other" leaves an argument as it is.
_SIGNATURES: dict[tuple[Kind, ...], str] = {
    ("number",): "// % abs acos acosd asin asind atan atan2 atan2d atand cbrt ceil ceiling cos "
    "cosd cot cotd degrees div exp floor ln log log10 log1p log2 mod pow power radians round sign "
    "sin sind sqrt tan tand trunc truncate",
    ("text",): "MATCH || concat concat_ws ends_with initcap lower ltrim regexp_like replace "
    "reverse rtrim starts_with string_to_array strpos strptime trim try_strptime upper",
    ("text", "number"): "bit_length char_length character_length left length octet_length right "
    "substr substring",
    ("text", "number", "text"): "lpad rpad",
    ("text", "text", "number"): "split_part",
    ("time", "other"): "day dayofmonth dayofweek dayofyear hour minute month quarter second "
    "strftime to_char week weekday year",
    ("other", "time"): "date_diff date_part datediff",
}
_TAKES = {name: kinds for kinds, names in _SIGNATURES.items() for name in names.split()}
_CHOICES = ("coalesce", "ifnull", "greatest", "least")


@dataclass(frozen=True)
class Compiler:
    coerce: Coercer
    schema: pl.Schema
    resolve: Callable[[tuple[str, ...]], Term]
    as_of: datetime

    def condition(self, node: Node, filtering: bool = False) -> Term:
        term = self.term(node, filtering)
        if not self.coerce.holds_flags(term):
            raise SqlError(
                f"{quoted(term.name)} is not true or false. Compare it with a value, as in "
                "flag = 1 or country = 'NO'."
            )
        return self.coerce.flag(term)

    def term(self, node: Node, filtering: bool = False) -> Term:
        if isinstance(node, Constant):
            return Term.of(node.value)
        if isinstance(node, Name):
            return self.resolve(node.path)
        return self._checked(node, self._operate(node, filtering))

    def _checked(self, call: Call, term: Term) -> Term:
        """The term with its real type, found by running it on no rows; or its constant value."""
        if len(term.expr.meta.serialize()) > _MOST_BYTES:
            raise SqlError("It is too large once its columns are written out. Simplify it.")
        read = {name: self.schema[name] for name in term.expr.meta.root_names()}
        result = pl.DataFrame(schema=read).select(term.expr.alias("value")).to_series()
        if not read:
            if stored_kind(result.dtype) == "time" and result.null_count() == 0:
                _check_year(result)
            value = result.item()
            value = float(value) if isinstance(value, Decimal) else value
            if isinstance(value, int | float | str | date | timedelta) and value == value:
                return Term.of(value)
            return Term(pl.lit(result).first(), result.dtype, name=call.source)
        return replace(term, dtype=result.dtype, name=call.source, constant=None)

    def _operate(self, call: Call, filtering: bool) -> Term:
        op = call.op
        if op in ("AND", "OR"):
            return joined(op, [self.condition(arg, filtering) for arg in call.args])
        if op == "NOT":
            inner = self.condition(call.args[0])
            return _built(~inner.expr, [inner])
        if op == "CASE" or (op == "if" and len(call.args) == 3):
            return self._case(call.args)
        if op == "INTERVAL":
            return _built(pl.sql_expr(f"INTERVAL {spelt(call.detail)}"), [])
        if op in _ARITHMETIC:
            return self._arithmetic(call)
        args = [self.term(arg) for arg in call.args]
        if op in OPERATORS:
            return compare(self.coerce, op, args[0], args[1], filtering)
        if op == "IN":
            return self._in(args[0], args[1:], filtering)
        if op == "IS NULL":
            return self._is_null(args[0])
        if op in ("CAST", "TRY_CAST"):
            return self._cast(args[0], call.detail, strict=op == "CAST")
        if op == "AT":
            local = (time := self.coerce.time(args[0])).expr.dt.convert_time_zone(call.detail)
            return _built(local.dt.replace_time_zone(None), [time])
        return self._function(call, args)

    def _function(self, call: Call, args: list[Term]) -> Term:
        op = call.op
        if op in OWN_FUNCTIONS:
            return self._calendar(op, args)
        if op == "nullif":
            same, value = compare(self.coerce, "=", args[0], args[1]), self.coerce.plain(args[0])
            return _built(pl.when(same.expr).then(None).otherwise(value.expr), [same, value])
        if op in _CHOICES:
            args = self._alike(args, ordered=op in ("greatest", "least"))
        elif op in ("&", "|", "XOR") and not all(map(self.coerce.holds_flags, args)):
            args = [self._cast(arg, "BIGINT", strict=True) for arg in args]
        else:
            kinds = _TAKES.get(op, ("other",))
            args = [self._as(kinds[min(i, len(kinds) - 1)], arg) for i, arg in enumerate(args)]
        if op in ("//", "div") and args[1].constant is None:  # else Polars fails on a float's zero
            args[1] = args[1].becomes(args[1].expr.replace(0, None), args[1].dtype)
        sql = template(call, [arg.constant for arg in args])
        if op == "strptime" and args[0].expr.meta.root_names():
            time = filled(f"try_{sql}", [arg.expr for arg in args])
            problem = f"that cannot be read with the format {quoted(args[-1].constant)}"
            fix = "Correct the values or the format, or use try_strptime()."
            rule = args[0].rule(unreadable(args[0].expr, time), problem, fix)
            return args[0].becomes(time, pl.Unknown(), rule)
        return _built(filled(sql, [arg.expr for arg in args]), args)

    def _as(self, kind: Kind, term: Term) -> Term:
        if kind == "other":
            return self.coerce.plain(term)
        term = self.coerce.to(kind, term)
        if kind == "number" and term.constant is None and term.dtype.is_integer():
            wide = pl.Int128() if term.dtype in (pl.UInt64, pl.Int128) else pl.Int64()
            return term.becomes(term.expr.cast(wide), wide)  # narrow integers wrap silently
        return term

    def _alike(self, terms: Sequence[Term], ordered: bool = False) -> list[Term]:
        """Terms that one column must hold. Where one is a word, all are text."""
        kind = common_kind(self.coerce, terms, ordered)
        try:
            return [term if term.dtype == pl.Null else self._as(kind, term) for term in terms]
        except SqlError:
            return [self.coerce.text(term) for term in terms]

    def _case(self, args: Sequence[Node]) -> Term:
        tests = [self.condition(arg, filtering=True) for arg in args[:-1:2]]
        values = self._alike([self.term(arg) for arg in (*args[1::2], args[-1])])
        return _built(_first_that_holds(tests, values), [*tests, *values])

    def _in(self, term: Term, options: list[Term], filtering: bool) -> Term:
        constants = [option for option in options if option.constant is not None]
        tests = [
            compare(self.coerce, "=", term, o, filtering) for o in options if o.constant is None
        ]
        if constants:
            tests.append(among(self.coerce, term, constants, filtering))
        return joined("OR", tests)

    def _is_null(self, term: Term) -> Term:
        if is_text(term.dtype) and self.coerce.kind(term) != "text":
            return _built(is_missing(term.expr.cast(pl.String)).fill_null(True), [term])
        if is_text(term.dtype) or term.dtype.is_float():
            term = self.coerce.plain(term)
        return _built(term.expr.is_null(), [term])

    def _arithmetic(self, call: Call) -> Term:
        op, (first, second) = call.op, call.args
        if op == "+" and _interval(first):
            first, second = second, first
        if op in "+-" and (interval := _interval(second)):  # months have no fixed length
            time = self.coerce.time(self.term(first))
            return _built(filled(f"{slot(0)} {op} INTERVAL {spelt(interval)}", [time.expr]), [time])
        left, right = args = [self._quantity(self.term(arg)) for arg in (first, second)]
        if op in "+-" and left.dtype == UTC_TIME and right.dtype.is_numeric():
            right = _built(pl.duration(days=right.expr), [right])
        return _built(_ARITHMETIC[op](left.expr, right.expr), args)

    def _quantity(self, term: Term) -> Term:
        if isinstance(term.dtype, pl.Duration):
            return term
        return self._as("time" if self.coerce.kind(term) == "time" else "number", term)

    def _cast(self, term: Term, target: str, strict: bool) -> Term:
        dtype = pl.select(pl.sql_expr(f"CAST(NULL AS {target})")).dtypes[0]
        kind = stored_kind(dtype)
        read = self._as("number" if kind == "flag" and not is_text(term.dtype) else kind, term)
        if dtype == pl.Time and is_text(read.dtype):
            cast = read.expr.str.to_time("%H:%M:%S%.f", strict=False)
        else:
            cast = read.expr.cast(UTC_TIME if dtype == pl.Datetime else dtype, strict=False)
        if not strict:
            return _built(cast, [term])
        if kind in ("time", "text"):
            return _built(cast, [read])
        if not cast.meta.root_names():
            return read.becomes(read.expr.cast(dtype), dtype)
        lost = read.expr.is_not_null() & cast.is_null()
        rule = term.rule(lost, f"that cannot be cast to {target}", "Use a wider type, or TRY_CAST.")
        return read.becomes(cast, dtype, rule)

    def _calendar(self, name: str, args: list[Term]) -> Term:
        if name != "date_trunc":
            if args:
                raise SqlError(f"{name}() takes no arguments.")
            return Term.of(self.as_of.date() if name == "current_date" else self.as_of)
        if len(args) != 2 or (unit := str(args[0].constant).lower()) not in _TRUNCATIONS:
            raise SqlError(f"date_trunc() takes one of {listing(_TRUNCATIONS)}, then a date.")
        time = self.coerce.time(args[1])
        return _built(time.expr.dt.truncate(_TRUNCATIONS[unit]), [time])


def _built(expr: pl.Expr, parts: Sequence[Term]) -> Term:
    """A term whose type `Compiler._checked` has yet to find."""
    return Term(expr, pl.Unknown(), rules_of(parts))


def _check_year(time: pl.Series) -> None:
    if not time.dt.year().is_between(1, 9999).any():
        raise SqlError("It makes a date outside the years 1 to 9999.")


def _interval(node: Node) -> str:
    return node.detail if isinstance(node, Call) and node.op == "INTERVAL" else ""


def _first_that_holds(tests: Sequence[Term], values: Sequence[Term]) -> pl.Expr:
    chosen = values[-1].expr
    for test, value in reversed(list(zip(tests, values, strict=False))):
        chosen = pl.when(test.expr).then(value.expr).otherwise(chosen)
    return chosen
