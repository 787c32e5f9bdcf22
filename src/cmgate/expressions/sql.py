"""Checking SQL without a table, and saying what is wrong with it."""

import contextlib
import math
from collections.abc import Iterator

import polars as pl

from cmgate.errors import ConfigError, counted, quoted, suggestion
from cmgate.expressions.functions import FUNCTIONS
from cmgate.expressions.sql_parser import ROW_BY_ROW, Call, Node, Parser
from cmgate.expressions.sql_tokens import SqlError

# The fewest and the most arguments of the functions that the compiler builds itself.
_SPECIAL_FORMS: dict[str, tuple[int, float]] = {
    **dict.fromkeys(("now", "current_timestamp", "current_date"), (0, 0)),
    **dict.fromkeys(("coalesce", "greatest", "least"), (1, math.inf)),
    "nullif": (2, 2),
    "if": (3, 3),
}
_ACROSS_ROWS = (
    *("avg", "count", "first", "last", "max", "median", "min", "stddev", "sum", "variance"),
    *("lag", "lead", "random", "rank", "row_number", "unnest"),
)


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
        raise ConfigError(f"Cannot use {quoted(sql)} in {setting}. Polars says: {reason}") from None


def _parsed(sql: str, setting: str) -> Parser:
    with blaming(sql, setting):
        parser = Parser(sql)
        for call in parser.calls:
            if call.op.islower():
                _check_function(call)
    return parser


def _check_function(call: Call) -> None:
    name, given = call.op, len(call.args)
    if name in _ACROSS_ROWS:
        raise SqlError(f"{name}() does not give each row a value of its own. {ROW_BY_ROW}")
    if name in _SPECIAL_FORMS:
        fewest, most = _SPECIAL_FORMS[name]
    elif function := FUNCTIONS.get(name):
        fewest = len(function.takes) - function.optional
        most = math.inf if function.repeats else len(function.takes)
    else:
        hint = suggestion(name, [*FUNCTIONS, *_SPECIAL_FORMS])
        raise SqlError(f"There is no function {name}().{hint}")
    if given < fewest:
        raise SqlError(f"{name}() needs {counted(fewest, 'argument')}, and has {given}.")
    if given > most:
        raise SqlError(f"{name}() takes {counted(int(most), 'argument')}, and has {given}.")
