"""SQL over numbers that the program supplies, such as the cells of a confusion matrix."""

from collections.abc import Mapping
from datetime import UTC, datetime

import polars as pl

from cmgate.errors import listing, quoted, suggestion
from cmgate.expressions.coerce import Coercer
from cmgate.expressions.names import find_column
from cmgate.expressions.sql import blaming, parse
from cmgate.expressions.sql_compiler import Compiler
from cmgate.expressions.sql_tokens import SqlError
from cmgate.expressions.terms import Term


def formula(sql: str, names: Mapping[str, pl.Expr], setting: str) -> pl.Expr:
    """The SQL as Float64, with each name standing for its expression over numeric columns.

    A division by zero is null, as is any result that is not finite. Raises ConfigError.
    """

    def resolve(path: tuple[str, ...]) -> Term:
        typed = ".".join(path)
        if (name := find_column(typed, names)) is None:
            hint = suggestion(typed, names) or f" It can use {listing(names)}."
            raise SqlError(f"There is no {quoted(typed)}.{hint}")
        return Term(names[name].cast(pl.Float64), pl.Float64(), name=name)

    roots = {root for expr in names.values() for root in expr.meta.root_names()}
    schema = pl.Schema(dict.fromkeys(sorted(roots), pl.Float64()))
    coerce = Coercer(setting, lambda *_: pl.DataFrame(schema=schema))
    compiler = Compiler(coerce, schema, resolve, datetime.now(UTC), strict_division=True)
    with blaming(sql, setting):
        term = compiler.term(parse(sql, setting))
        if not term.dtype.is_numeric():
            raise SqlError("A formula must give a number, as (tp - 0.25 * fp) / rows does.")
    value = term.expr.cast(pl.Float64)
    return pl.when(value.is_finite()).then(value)
