"""Any other function of Polars SQL that gives each row a value of its own."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import polars as pl

from cmgate.expressions.sql_parser import ROW_BY_ROW
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import Term, built


def polars_knows(name: str, constants: Sequence[object]) -> bool:
    """Whether it takes this call. An argument that is not a constant is None.

    Raises SqlError for an aggregate, or any other function that looks across rows.
    """
    try:
        meta = pl.sql_expr(_call(name, constants)).meta
    except pl.exceptions.PolarsError:
        return False
    # Polars cannot answer for arithmetic until it has the types. `polars_function` asks again.
    with suppress(pl.exceptions.ColumnNotFoundError):
        if not meta.is_row_separable() or not (meta.is_length_preserving() or meta.is_scalar()):
            raise across_rows(name)
    return True


def polars_function(name: str, args: Sequence[Term]) -> Term:
    """Polars SQL can name only columns, so the arguments reach it as the fields of a struct."""
    sql = _call(name, [arg.constant for arg in args])
    fields = {_field(i): arg for i, arg in enumerate(args) if _literal(arg.constant) is None}
    if not fields:
        return built(pl.sql_expr(sql), args)
    no_rows = pl.Series(dtype=pl.Struct({field: arg.dtype for field, arg in fields.items()}))
    result = _evaluate(sql, no_rows)
    if result.len():
        raise across_rows(name)
    together = pl.struct(arg.expr.alias(field) for field, arg in fields.items())
    value = together.map_batches(partial(_evaluate, sql), result.dtype, is_elementwise=True)
    return built(value, args)


def across_rows(name: str) -> SqlError:
    return SqlError(f"{name}() does not give each row a value of its own. {ROW_BY_ROW}")


def _evaluate(sql: str, arguments: pl.Series) -> pl.Series:
    return arguments.struct.unnest().select(pl.sql_expr(sql)).to_series()


def _call(name: str, constants: Sequence[object]) -> str:
    args = (_literal(constant) or _field(i) for i, constant in enumerate(constants))
    return f"{name}({', '.join(args)})"


def _field(position: int) -> str:
    return f"argument_{position + 1}"


def _literal(constant: object) -> str | None:
    """Text or a whole number as SQL: many functions take their options only that way."""
    if isinstance(constant, str):
        return "'" + constant.replace("'", "''") + "'"
    return str(constant) if isinstance(constant, int) else None
