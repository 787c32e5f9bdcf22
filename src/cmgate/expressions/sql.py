"""Checking SQL without a table, and saying what is wrong with it."""

import contextlib
import math
from collections.abc import Iterator

import polars as pl

from cmgate.errors import ConfigError, counted, quoted, suggestion
from cmgate.expressions.functions import FUNCTIONS, SPECIAL_FORMS
from cmgate.expressions.polars_functions import across_rows, polars_knows
from cmgate.expressions.sql_parser import Call, Constant, Node, Parser
from cmgate.expressions.sql_tokens import SqlError

# Polars takes the first two for row functions, and knows the others only with OVER.
_ACROSS_ROWS = ("columns", "random", "lag", "lead", "rank", "row_number")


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
        raise across_rows(name)
    fewest, most = _arity(name) or (math.inf, 0)
    if fewest <= given <= most:
        return
    constants = [arg.value if isinstance(arg, Constant) else None for arg in call.args]
    if name not in SPECIAL_FORMS and polars_knows(name, constants):
        return
    if fewest > most:
        hint = suggestion(name, [*FUNCTIONS, *SPECIAL_FORMS])
        raise SqlError(f"There is no function {name}() of {counted(given, 'argument')}.{hint}")
    if given < fewest:
        raise SqlError(f"{name}() needs {counted(int(fewest), 'argument')}, and has {given}.")
    raise SqlError(f"{name}() takes {counted(int(most), 'argument')}, and has {given}.")


def _arity(name: str) -> tuple[float, float] | None:
    return FUNCTIONS[name].arity if name in FUNCTIONS else SPECIAL_FORMS.get(name)
