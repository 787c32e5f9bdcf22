"""How many distinct values columns take, in bounded memory: the k minimum values sketch."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.counting.ids import hashed, identity
from cmgate.counting.tally import Tallies, Tally
from cmgate.expressions.rules import Value
from cmgate.planning.plan import Plan, columns_of

EXACT_UP_TO = 200_000  # hashes kept; past it, the standard error is about 0.2%
_BATCH_ROWS = 1_000_000
_LOWEST = ("lowest hashes", ())


def count_distinct(rows: Rows, plan: Plan, values: Sequence[Value]) -> int:
    """Among the rows that the plan keeps. Past `EXACT_UP_TO`, an estimate of three digits."""
    filters = plan.evaluated
    hash_ = hashed([identity(value) for value in values])
    found = rows.fold(columns_of([hash_, *filters]), _LowestHashes(hash_, filters), filters)
    lowest = found[_LOWEST].frame.to_series().sort()
    if len(lowest) <= EXACT_UP_TO:
        return len(lowest)
    return int(float(f"{EXACT_UP_TO * 2.0**64 / lowest[EXACT_UP_TO]:.3g}"))


@dataclass(frozen=True)
class _LowestHashes:
    hash: pl.Expr
    filters: Sequence[pl.Expr]

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        hashes = (frame.filter(self.filters) if self.filters else frame).select(hash=self.hash)
        lowest, ceiling = pl.Series("hash", [], pl.UInt64), 2**64 - 1
        batches = hashes.collect_batches(chunk_size=_BATCH_ROWS, maintain_order=False)
        for (batch,) in batches:
            lowest.append(batch.filter(batch <= ceiling))
            lowest = lowest.unique().sort().head(EXACT_UP_TO + 1)
            if len(lowest) > EXACT_UP_TO:
                ceiling = lowest[-1]
        return {_LOWEST: Tally(("hash",), lowest.to_frame())}
