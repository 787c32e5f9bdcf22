"""Checking SQL without a table, and saying what is wrong with it."""

import contextlib
import re
from collections.abc import Iterator, Sequence

import polars as pl

from cmgate.errors import ConfigError, quoted
from cmgate.expressions.sql_parser import ROW_BY_ROW, Call, Constant, Node, Parser
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import slot

# Polars needs their argument's type before it parses them, or would read its own clock.
OWN_FUNCTIONS = ("date_trunc", "now", "current_timestamp", "current_date")


def named_columns(sql: str, setting: str) -> list[str]:
    """The names that the SQL mentions. Raises ConfigError unless it is a row expression."""
    return list(dict.fromkeys(".".join(name.path) for name in _parsed(sql, setting).names))


def parse(sql: str, setting: str) -> Node:
    """The SQL as a tree. Raises ConfigError unless it is a row expression."""
    return _parsed(sql, setting).tree


@contextlib.contextmanager
def blaming(sql: str, setting: str) -> Iterator[None]:
    """Turn a complaint about this SQL, ours or Polars', into a ConfigError that names it."""
    try:
        yield
    except SqlError as error:
        raise ConfigError(f"Cannot use {quoted(sql)} in {setting}. {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OverflowError) as error:
        reason = "".join(c for c in str(error).partition("\n\n")[0][:200] if c.isprintable())
        reason = re.sub(slot(0).replace("0", r"\d+"), "an expression", reason)
        raise ConfigError(f"Cannot use {quoted(sql)} in {setting}. Polars says: {reason}") from None


def template(call: Call, constants: Sequence[object]) -> str:
    """One function or operator as SQL, with a slot for each argument that is not a constant."""
    args = [slot(i) if (text := spelt(c)) is None else text for i, c in enumerate(constants)]
    if call.op == "trim" and len(args) == 2:
        return f"trim(BOTH {args[1]} FROM {args[0]})"
    if call.op.islower():
        return f"{call.op}({', '.join(args)})"
    if call.op == "ARRAY":
        return f"[{', '.join(args)}]"
    return f"({args[0]}) {call.detail or call.op} {args[1]}"


def spelt(constant: object) -> str | None:
    """Text or a whole number as SQL: many functions take their options only that way."""
    if isinstance(constant, str):
        return "'" + constant.replace("'", "''") + "'"
    return str(constant) if isinstance(constant, int) else None


def _parsed(sql: str, setting: str) -> Parser:
    with blaming(sql, setting):
        parser = Parser(sql)
        for call in parser.calls:
            if call.op.islower() and call.op not in OWN_FUNCTIONS:
                _check_function(call)
    return parser


def _check_function(call: Call) -> None:
    constants = [arg.value if isinstance(arg, Constant) else None for arg in call.args]
    meta = pl.sql_expr(template(call, constants)).meta
    # Polars cannot answer for arithmetic such as round() until it has the columns' types.
    with contextlib.suppress(pl.exceptions.ColumnNotFoundError):
        if not meta.is_row_separable() or not (meta.is_length_preserving() or meta.is_scalar()):
            raise SqlError(f"{call.op}() does not give each row a value of its own. {ROW_BY_ROW}")
