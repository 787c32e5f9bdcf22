"""Turning parsed SQL into an expression, with each operand read as its use demands."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl

from cmgate.errors import quoted
from cmgate.expressions.arithmetic import ARITHMETIC, calculate, cast, interval, shifted, widened
from cmgate.expressions.coerce import Coercer, stored_kind
from cmgate.expressions.compare import OPERATORS, among, common_kind, compare, joined
from cmgate.expressions.functions import (
    FUNCTIONS,
    MUST_READ,
    SPECIAL_FORMS,
    Takes,
    item,
    like_pattern,
)
from cmgate.expressions.nesting import as_list, within
from cmgate.expressions.polars_functions import polars_function
from cmgate.expressions.spelling import unreadable
from cmgate.expressions.sql_parser import Call, Constant, Name, Node
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import Term, built, guarded
from cmgate.expressions.values import is_text

_MOST_BYTES = 2_000_000  # of one expression, with every derived column written out
_BITWISE = {"&": operator.and_, "|": operator.or_, "XOR": operator.xor}
_EXTREMES = {"greatest": pl.max_horizontal, "least": pl.min_horizontal}
_BY_ROW: dict[Takes, Takes] = {"word": "text", "digits": "whole"}  # in place of a constant
_LIKES = ("LIKE", "ILIKE", "~~", "~~*")


@dataclass(frozen=True)
class Compiler:
    coerce: Coercer
    schema: pl.Schema
    resolve: Callable[[tuple[str, ...]], Term]
    as_of: datetime
    strict_division: bool = False  # whether x / 0 is null, rather than infinite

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
        if node.op == "GET":
            return self._get(node)
        return self._checked(node, self._operate(node, filtering))

    def _checked(self, call: Call, term: Term) -> Term:
        """The term with its real type, found by running it on no rows; or its constant value."""
        if len(term.expr.meta.serialize()) > _MOST_BYTES:
            raise SqlError("It is too large once its columns are written out. Simplify it.")
        read = {name: self.schema[name] for name in term.expr.meta.root_names()}
        result = pl.DataFrame(schema=read).select(term.expr.alias("value")).to_series()
        if read:
            return replace(term, dtype=result.dtype, name=call.source, constant=None, computed=True)
        for rule in term.rules:
            if not rule.broken.meta.root_names() and pl.select(rule.broken).item():
                raise SqlError(f"{quoted(call.source)} has a value {rule.problem}. {rule.fix}")
        value = _constant(result)
        if isinstance(value, int | float | str | date | timedelta) and value == value:
            return Term.of(value)
        return Term(pl.lit(result).first(), result.dtype, name=call.source)

    def _operate(self, call: Call, filtering: bool) -> Term:
        op = call.op
        if op in ("AND", "OR"):
            return _connected(op, [self.condition(arg, filtering) for arg in call.args], filtering)
        if op == "NOT":
            inner = self.condition(call.args[0])
            return built(~inner.expr, [inner])
        if op in ("CASE", "if"):
            tests = [self.condition(arg, filtering=True) for arg in call.args[:-1:2]]
            values = [self.term(arg) for arg in (*call.args[1::2], call.args[-1])]
            return _first_that_holds(tests, self._alike(values))
        if op == "INTERVAL":
            months, micros = interval(call.detail)
            if months:
                raise SqlError("Months have no fixed length. Add them to a date, or use days.")
            return built(pl.duration(microseconds=micros), [])
        if op in ARITHMETIC:
            return self._arithmetic(call)
        args = [self.term(arg) for arg in call.args]
        if op in OPERATORS:
            return compare(self.coerce, op, args[0], args[1], filtering)
        if op == "IN":
            return self._in(args[0], args[1:], filtering)
        if op in SPECIAL_FORMS:
            return self._special_form(op, args)
        return self._function(op, args) if op.islower() else self._operator(call, args)

    def _operator(self, call: Call, args: list[Term]) -> Term:
        op = call.op
        if op == "IS NULL":
            return built(self.coerce.missing(args[0]), args)
        if op in ("CAST", "TRY_CAST"):
            return cast(self.coerce, args[0], call.detail, strict=op == "CAST")
        if op == "AT":
            local = (time := self.coerce.time(args[0])).expr.dt.convert_time_zone(call.detail)
            return built(local.dt.replace_time_zone(None), [time])
        if op == "ARRAY":
            return built(pl.concat_list(arg.expr for arg in self._alike(args)), args)
        if op in _BITWISE:
            flags = all(map(self.coerce.holds_flags, args))
            args = [self.coerce.flag(arg) if flags else self._as("whole", arg) for arg in args]
            return built(_BITWISE[op](args[0].expr, args[1].expr), args)
        args = [self.coerce.text(arg) for arg in args]
        if op == "||":
            return built(pl.concat_str(arg.expr for arg in args), args)
        return built(_matches(call.detail, *args), args)

    def _special_form(self, name: str, args: list[Term]) -> Term:
        if name == "nullif":
            same, value = compare(self.coerce, "=", args[0], args[1]), self.coerce.plain(args[0])
            return built(pl.when(same.expr).then(None).otherwise(value.expr), [same, value])
        if name == "coalesce":
            args = self._alike(args)
            given = [built(arg.expr.is_not_null(), [arg]) for arg in args[:-1]]
            return Term(pl.coalesce(arg.expr for arg in args), pl.Unknown(), guarded(given, args))
        if name in _EXTREMES:
            args = self._alike(args, ordered=True)
            return built(_EXTREMES[name](arg.expr for arg in args), args)
        return Term.of(self.as_of.date() if name == "current_date" else self.as_of)

    def _function(self, name: str, args: list[Term]) -> Term:
        """One of ours. Polars SQL gets any other, and any call that ours does not take."""
        function = FUNCTIONS.get(name)
        if function is None or not function.arity[0] <= len(args) <= function.arity[1]:
            return self._unlisted_function(name, args)
        try:
            return self._own_function(name, args)
        except SqlError:
            with suppress(SqlError, pl.exceptions.PolarsError):
                kinds = (
                    _BY_ROW.get(kind, kind) if arg.constant is None else "any"
                    for kind, arg in zip(function.kinds(len(args)), args, strict=True)
                )
                return polars_function(name, list(map(self._as, kinds, args)))
            raise

    def _unlisted_function(self, name: str, args: list[Term]) -> Term:
        """Text stays text if the function takes it. Otherwise it is read as what it holds."""
        for read in (self.coerce.plain, self._as_held):
            with suppress(pl.exceptions.PolarsError):
                return polars_function(name, list(map(read, args)))
        return polars_function(name, [self._as_held(arg, "whole") for arg in args])

    def _as_held(self, term: Term, numbers: Takes = "number") -> Term:
        kind = self.coerce.kind(term)
        if term.constant is not None or not is_text(term.dtype) or kind == "other":
            return self.coerce.plain(term)
        return self._as(numbers, term) if kind == "number" else self.coerce.to(kind, term)

    def _own_function(self, name: str, args: list[Term]) -> Term:
        function = FUNCTIONS[name]
        if name == "length" and isinstance(args[0].dtype, pl.List | pl.Array):
            function = FUNCTIONS["array_length"]
        elif name == "to_timestamp" and self.coerce.kind(args[0]) == "time":
            return self.coerce.time(args[0])
        takes = function.kinds(len(args))
        args = [self._as(kind, arg) for kind, arg in zip(takes, args, strict=True)]
        result = function.build(
            *(
                a.constant if t in ("word", "digits") else a.expr
                for t, a in zip(takes, args, strict=True)
            )
        )
        if name not in MUST_READ:
            return built(result, args)
        rule = args[0].rule(unreadable(args[0].expr.cast(pl.String), result), *MUST_READ[name])
        return args[0].becomes(result, pl.Unknown(), rule)

    def _as(self, takes: Takes, term: Term) -> Term:
        if takes == "word" or takes == "digits":
            if not isinstance(term.constant, str if takes == "word" else int):
                wanted = "text in quotes" if takes == "word" else "a whole number"
                raise SqlError(f"In the place of {quoted(term.name)}, write {wanted}.")
            return term
        if takes == "list":
            if not isinstance(term.dtype, pl.List | pl.Array):
                raise SqlError(f"{quoted(term.name)} is not a list.")
            return term.becomes(as_list(term), term.dtype)
        if takes == "whole":
            return cast(self.coerce, term, "BIGINT", strict=True)
        if takes == "float" or takes == "number":
            number = self.coerce.to("number", term)
            if takes == "float":
                return number.becomes(number.expr.cast(pl.Float64), pl.Float64())
            return widened(number)
        return self.coerce.plain(term) if takes == "any" else self.coerce.to(takes, term)

    def _alike(self, terms: Sequence[Term], ordered: bool = False) -> list[Term]:
        """Terms that one column must hold. Where one is a word, all are text."""
        kind = common_kind(self.coerce, terms, ordered)

        def read(term: Term) -> Term:
            term = self.coerce.plain(term) if kind == "other" else self.coerce.to(kind, term)
            return term if term.constant is not None else widened(term)

        try:
            return [term if term.dtype == pl.Null else read(term) for term in terms]
        except SqlError:
            return [self.coerce.text(term) for term in terms]

    def _in(self, term: Term, options: list[Term], filtering: bool) -> Term:
        constants = [option for option in options if option.constant is not None]
        tests = [
            compare(self.coerce, "=", term, o, filtering) for o in options if o.constant is None
        ]
        if constants:
            tests.append(among(self.coerce, term, constants, filtering))
        return joined("OR", tests)

    def _get(self, call: Call) -> Term:
        outer, key = map(self.term, call.args)
        if isinstance(key.constant, str | int):
            if inner := within(self.coerce, outer, key.constant):
                return inner if inner.expr.meta.root_names() else self._checked(call, inner)
        elif isinstance(outer.dtype, pl.List | pl.Array):
            place = self._as("whole", key)
            return self._checked(call, built(item(as_list(outer), place.expr), [outer, place]))
        elif isinstance(outer.dtype, pl.Map):
            return self._checked(call, built(outer.expr.map.get(key.expr), [outer, key]))
        hint = " Lists count from 1." if key.constant == 0 else ""
        raise SqlError(f"{quoted(outer.name)} has no field or item {quoted(key.name)}.{hint}")

    def _arithmetic(self, call: Call) -> Term:
        op, (first, second) = call.op, call.args
        if op == "+" and _interval(first):
            first, second = second, first
        left = self._quantity(self.term(first))
        if op in "+-" and _interval(second) and not isinstance(left.dtype, pl.Duration):
            return shifted(self.coerce.time(left), _interval(second), 1 if op == "+" else -1)
        right = self._quantity(self.term(second))
        if op == "/" and self.strict_division:
            right = right.becomes(pl.when(right.expr != 0).then(right.expr), right.dtype)
        return calculate(op, left, right, call.source)

    def _quantity(self, term: Term) -> Term:
        if isinstance(term.dtype, pl.Duration):
            return term
        return self.coerce.to("time" if self.coerce.kind(term) == "time" else "number", term)


def _constant(result: pl.Series) -> object:
    if result.has_nulls():
        return None
    if stored_kind(result.dtype) == "time" and not result.dt.year().is_between(1, 9999).any():
        raise SqlError("It makes a date outside the years 1 to 9999.")
    if isinstance(result.dtype, pl.Datetime) and result.dtype.time_zone:
        # Asked for a time with a zone, even UTC, Polars needs a database of zones.
        return result.dt.replace_time_zone(None).item().replace(tzinfo=UTC)
    value = result.item()
    return float(value) if isinstance(value, Decimal) else value


def _interval(node: Node) -> str:
    return node.detail if isinstance(node, Call) and node.op == "INTERVAL" else ""


def _connected(op: str, parts: Sequence[Term], filtering: bool) -> Term:
    """AND or OR. As in a CASE, a part need not be readable where an earlier one decides the row."""
    if op == "OR":
        decided = list(parts[:-1])
    else:
        decided = [built(~part.expr.fill_null(not filtering), [part]) for part in parts[:-1]]
    outcomes = [*(Term.of(True) for _ in decided), parts[-1]]
    return replace(joined(op, parts), rules=guarded(decided, outcomes))


def _first_that_holds(tests: Sequence[Term], values: Sequence[Term]) -> Term:
    chosen = values[-1].expr
    for test, value in reversed(list(zip(tests, values, strict=False))):
        chosen = pl.when(test.expr).then(value.expr).otherwise(chosen)
    return Term(chosen, pl.Unknown(), guarded(tests, values))


def _matches(op: str, text: Term, pattern: Term, escape: Term | None = None) -> pl.Expr:
    """LIKE, a regular expression, or ^@ for a prefix. A `!` negates, and a `*` ignores case."""
    if op.startswith("!"):
        return ~_matches(op[1:], text, pattern)
    if op == "^@":
        return text.expr.str.starts_with(pattern.expr)
    flags = "(?i)" if op == "ILIKE" or op.endswith("*") else ""
    if isinstance(pattern.constant, str):
        regex = pattern.constant
        if op in _LIKES:
            regex = like_pattern(regex, escape.constant if escape else "")
        pl.Series([""]).str.contains(regex)  # a faulty one fails now, and not in the scan
        return text.expr.str.contains(flags + regex)
    if escape:
        raise SqlError("With ESCAPE, the pattern must be text in quotes.")
    each = pattern.expr
    if op in _LIKES:
        each = "(?s)^" + each.str.escape_regex().str.replace_many({"%": ".*", "_": "."}) + "$"
    return text.expr.str.contains(flags + each)
