"""The first `k` rows of each segment by score, in one scan and without sorting the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cmgate.counting.tally import Tallies, Tally, roll_up
from cmgate.planning.score_scans import ScoredRows, Targets

QUEUES = ("queues", ())  # by the `id` of a curve and a `score`: `tp_rise`, `fp_rise` and `tied`
_MEASURES = ("tp_rise", "fp_rise", "tied")
_BATCH_SCORES = 500_000
_FIRST_SCORES = 20_000  # a short start shows which scores are too low to look at


@dataclass(frozen=True, eq=False)
class Queues:
    """A job whose tallies merge: a score too low for one share of the rows is too low for all."""

    scope: ScoredRows
    targets: Targets
    k: int

    @property
    def reads(self) -> list[str]:
        return self.scope.reads(self.targets.scores, self.targets.truth)

    def __call__(self, frame: pl.LazyFrame) -> Tallies:
        count = {} if self.scope.count is None else {"count": self.scope.count}
        rows = self.scope.select(frame, **self.targets.columns, **count)
        lowest = np.full(self.scope.segments * self.targets.curves, -np.inf)  # of full queues
        kept = self._candidates(rows.clear().collect(), lowest)
        waiting: list[pl.DataFrame] = []
        start = max(_FIRST_SCORES // self.targets.width, 1)
        size = max(_BATCH_SCORES // self.targets.width, 1)
        for batch in rows.collect_batches(chunk_size=size, maintain_order=False):
            for piece in (batch,) if kept.height else (batch[:start], batch[start:]):
                waiting.append(self._candidates(piece, lowest))
                if sum(map(len, waiting)) > kept.height:
                    kept, waiting = self._best([kept, *waiting]), []
                    last = with_ranks(kept).filter(pl.col("ranked") >= self.k)
                    lowest[last["id"].to_numpy()] = last["score"].to_numpy()
        return {QUEUES: Tally(("id", "score"), self._best([kept, *waiting]))}

    def _candidates(self, rows: pl.DataFrame, lowest: np.ndarray) -> pl.DataFrame:
        """The entries that may join a queue, once for each slicing."""
        entries = self.targets.entries(rows.lazy()).filter(pl.col("score") >= lowest.min())
        entries = entries.collect(engine="in-memory").lazy()
        weight = pl.lit(1.0) if self.scope.weight is None else pl.col("weight")
        tied = pl.lit(1) if self.scope.count is None else pl.col("count")
        curves = (self.targets.curve(segment) for segment in (None, *self.scope.ids))
        return pl.concat(
            entries.with_columns(id=pl.lit(0, pl.UInt32) if curve is None else curve)
            .filter(pl.col("score") >= pl.lit(pl.Series(lowest)).gather("id"))
            .select(
                "id",
                "score",
                tp_rise=weight * pl.col("positive"),
                fp_rise=weight * (1 - pl.col("positive")),
                tied=tied.cast(pl.Float64),
            )
            for curve in curves
        ).collect(engine="in-memory")

    def _best(self, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
        ties = roll_up(pl.concat(frames).lazy(), ["id", "score"], _MEASURES).collect()
        return with_ranks(ties).filter(pl.col("ranked") - pl.col("tied") < self.k).drop("ranked")


def with_ranks(ties: pl.DataFrame) -> pl.DataFrame:
    """Sort a tally of `QUEUES`, and add `ranked`: the rows at each score or above."""
    ordered = ties.sort("id", "score", descending=[False, True])
    return ordered.with_columns(ranked=pl.col("tied").cum_sum().over("id"))
