"""The cutoff of each row: one for all, or that of the row's segment."""

import polars as pl

from cmgate.errors import ConfigError, listing, quoted
from cmgate.expressions.rules import Rule, Value
from cmgate.expressions.values import is_text, segment_name, segment_names
from cmgate.gate.model import Gate, SegmentCutoffs
from cmgate.planning.outputs.cells import CellReader
from cmgate.planning.plan import Key, columns_of
from cmgate.planning.segment_keys import segment_key


def row_cutoff(gate: Gate, reader: CellReader) -> Value | None:
    cutoff = gate.cutoff
    if cutoff is None:
        return None
    if not isinstance(cutoff, SegmentCutoffs):
        return Value(pl.lit(cutoff, pl.Float64), pl.Float64())
    key, rules = segment_key(gate, reader.columns, cutoff.by)
    names = segment_names(cutoff.values)
    if len(set(names)) < len(names):
        raise ConfigError(f"{gate.locate('cutoff', 'values')}a value is listed twice. Keep one.")
    cutoffs = dict(zip(names, cutoff.values.values(), strict=True))
    if key.dtype == pl.Boolean:
        cutoffs = {{"1": "true", "0": "false"}.get(str(n), n): c for n, c in cutoffs.items()}

    def by_name(stored: pl.Expr) -> pl.Expr:
        name = _name(key, stored)
        return name.replace_strict(cutoffs, default=cutoff.default, return_dtype=pl.Float64)

    # Naming a value is slow. Those of the first rows are named once, and only others row by row.
    stored = key.expr.cast(pl.String) if is_text(key.dtype) else key.expr
    first = reader.first_rows(columns_of([stored]), None).select(seen=stored.unique())
    known = first.with_columns(cutoff=by_name(pl.col("seen")))
    quick = stored.replace_strict(
        known["seen"], known["cutoff"], default=None, return_dtype=pl.Float64
    )
    found = pl.coalesce(quick, by_name(pl.when(quick.is_null()).then(stored)))
    if cutoff.default is None:
        fix = (
            f"The cutoffs are for {listing(cutoff.values)}. Add the value to `cutoff.values`, or"
            " set `cutoff.default`."
        )
        problem = f"with no cutoff for the score {quoted(gate.columns.score)}"
        rules += (Rule(cutoff.by, found.is_null(), _name(key, stored), problem, fix),)
    return Value(found, pl.Float64(), rules)


def _name(key: Key, stored: pl.Expr) -> pl.Expr:
    return key.bins.name(stored) if key.bins else segment_name(stored, key.dtype)
