"""Metrics that are means over rows: log loss, Brier score, calibration error, top-k accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cmgate.counting.influences import MeanInfluence
from cmgate.matrices.scores.model_scan import ModelScan
from cmgate.matrices.scores.moments import Sensitivity
from cmgate.metrics.definition import Wanted, divide
from cmgate.metrics.score_entries import MeanMetric, RowTerms
from cmgate.planning.score_terms import CALIBRATION_BINS, calibration_bin, row_terms

_ONE_BIN = pl.lit(0, pl.UInt8)
_total = pl.col("total")


@dataclass(frozen=True, eq=False)
class Means:
    scan: ModelScan
    terms: RowTerms
    sums: pl.DataFrame  # by segment `id` and `bin`: each metric's term, and the `total` weight

    @classmethod
    def of(cls, scan: ModelScan, metrics: Sequence[Wanted], calibration: bool) -> "Means":
        terms = row_terms(scan.scores, scan.truth, scan.positions) if scan.model.score else {}
        if scan.model.ranking:
            terms["rank"] = scan.outcomes.rank(scan.model)
        summed = {w.key: _metric(w).term(terms, w.argument) for w in metrics}
        if calibration:
            summed |= {name: terms[name] for name in ("confidence", "outcome")}
        binned = calibration or any(_metric(w).folded_in_bins for w in metrics)
        return cls(scan, terms, scan.sums(summed, calibration_bin(terms) if binned else _ONE_BIN))

    def values(self, metrics: Sequence[Wanted]) -> pl.DataFrame:
        return self.sums.group_by("id").agg(**{w.key: _mean(w) for w in metrics})

    def sensitivity(self, wanted: Wanted) -> Sensitivity:
        metric, scan = _metric(wanted), self.scan
        totals = scan.measured.counts.totals
        scale = totals.select(divide(pl.lit(1), _total).fill_null(0)).to_series().to_numpy()
        ids, bins = (self.sums[name].to_numpy() for name in ("id", "bin"))
        means, folded = np.zeros((2, totals.height))
        values = self.values([wanted]).fill_null(0)
        means[values["id"].to_numpy()] = values[wanted.key].to_numpy()
        signs, bin_ = np.ones((totals.height, 1)), _ONE_BIN
        if metric.folded_in_bins:
            signs, bin_ = np.ones((totals.height, CALIBRATION_BINS)), calibration_bin(self.terms)
            signs[ids, bins] = np.where(self.sums[wanted.key].to_numpy() < 0, -1, 1)
            np.add.at(folded, ids, 1)
        term = metric.term(self.terms, wanted.argument).cast(pl.Float64)
        influence = MeanInfluence(
            columns={"value": term, "bin": bin_, "truth": scan.truth},
            slopes=signs * scale[:, None],
            offsets=means * scale,
            width=len(scan.positions) if scan.model.score else 1,
        )
        units = totals.select(
            "id",
            worth=divide(_total**2, pl.col("total_sq")),
            unseen=0.0,
            folded=folded,
        )
        return Sensitivity(wanted, influence, units)


def _metric(wanted: Wanted) -> MeanMetric:
    assert isinstance(wanted.metric, MeanMetric)
    return wanted.metric


def _mean(wanted: Wanted) -> pl.Expr:
    term = pl.col(wanted.key)
    return divide((term.abs() if _metric(wanted).folded_in_bins else term).sum(), _total.sum())
