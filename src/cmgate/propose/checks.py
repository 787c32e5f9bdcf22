"""The checks to propose for a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cmgate.gate.model import Gate
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.metrics.definition import Wanted
from cmgate.metrics.intervals.bounds import Margin
from cmgate.metrics.registry import find
from cmgate.propose import floors
from cmgate.reports.wording import number

_MOST_WEAK = 5
# A table half the size lacks a value with this many independent rows once in three million runs.
ROWS_TO_RECUR = 30
_REGRESSION = 0.01


@dataclass(frozen=True)
class Proposed:
    keys: dict[str, Any]  # as in a gate file
    today: str = ""
    heading: str = ""  # of the group of checks that it is in


class Proposer:
    """`of` is the positive class, in a binary table."""

    def __init__(self, gate: Gate, measurement: Comparison, of: str | None) -> None:
        self._gate, self._measurement, self._of = gate, measurement, of
        self._measured = measured = measurement.candidate
        self._slicings = gate.slicings[1:]
        self.overall, self._by_segment, self._per_class = self._metrics(measured)
        tests = len(self._by_segment) * (measured.segments.frame.height - 1)
        tests += len(self._per_class) * len(measured.classes.names)
        self._tail = (1 - gate.confidence) / max(tests, 1)

    def _metrics(self, measured: Evaluation) -> tuple[list[str], list[str], list[str]]:
        """The metrics to limit overall, in each segment, and for each class."""
        both = ["recall", "precision"]
        if "prediction" not in measured.provides:
            return ["roc_auc"], ["roc_auc"], []
        if measured.classes.task == "multilabel":
            return ["recall_micro", "precision_micro", "subset_accuracy"], ["subset_accuracy"], both
        if measured.classes.task == "multiclass":
            return ["accuracy", "recall_macro", "precision_macro"], ["accuracy"], both
        # Where most rows are positive, so is the precision of a model that always says so.
        prevalence = floors.highest_value(self._whole(find("prevalence"))[1])[0]
        if self.floor("precision") <= prevalence:
            both.append("specificity")
        ranked = [] if measured.lacks(find("roc_auc")) else ["roc_auc"]
        # Accuracy rests on all of a segment's rows, so it notices a break in smaller ones.
        return both + ranked, [*both, "accuracy"], []

    def _whole(self, wanted: Wanted) -> tuple[float | None, Margin]:
        estimates = self._measured.estimates(wanted, self._of).head(1)
        return estimates["value"][0], self._measured.margin(wanted, self._of, estimates)

    def floor(self, metric: str) -> float:
        """For the whole table; 0 where it has too few rows to set one."""
        value, shares = self._whole(find(metric))
        return 0.0 if value is None else floors.rounded(floors.lowest_value(shares)[0])

    def checks(self) -> list[Proposed]:
        rows = self._measured.segments.frame["rows"][0]
        heading = "The whole table. Floors leave room for the noise of this sample and the next."
        found = [Proposed({"metric": "rows", "min": floors.row_floor(rows)}, f"{rows:,}", heading)]
        for metric in [*self.overall, *["coverage"] * bool(self._gate.abstain)]:
            today = number(self._whole(find(metric))[0])
            found.append(Proposed({"metric": metric, "min": self.floor(metric)}, today, heading))
        found += map(self._of_classes, self._per_class)
        for slicing in self._slicings:
            for metric in self._by_segment:
                found += self._of_segments(metric, slicing)
        baseline, lead = self._measurement.baseline, find(self.overall[0])
        if baseline and self._measurement.earlier is None and not baseline.lacks(lead):
            keys = {"metric": lead.name, "max_regression": _REGRESSION, "evidence": "significant"}
            found.append(Proposed(keys, "", "Against the baseline."))
        return [check for check in found if check.keys.get("min") != 0]

    def against_recent_runs(self) -> list[Proposed]:
        heading = (
            "Against recent runs, which catches a sudden fall. The floors above catch a slow slide."
            " With fewer than five earlier runs, these only warn."
        )
        limit = {"max_regression": 0, "evidence": "significant"}
        periods = {name for name, cut in self._gate.bins.items() if isinstance(cut, str)}
        periods |= {self._gate.window.column} if self._gate.window else set()
        found = [Proposed({"metric": self.overall[0], **limit}, "", heading)]
        for slicing in (by for by in self._slicings if periods.isdisjoint(by)):
            keys = {"metric": self._by_segment[0], "by": list(slicing), **limit}
            found.append(Proposed(keys, "", heading))
        return found

    def _rated(self, wanted: Wanted, of: str | None, estimates: pl.DataFrame) -> pl.DataFrame:
        """The entries that have a value, each with the floor that it can keep."""
        estimates = estimates.filter(pl.col("value").is_not_null())
        margin = self._measured.margin(wanted, of, estimates)
        keeps = floors.highest_floor(margin, estimates["value"].to_numpy(), self._tail)
        return estimates.with_columns(keeps=keeps, high=margin.bound(self._tail, True))

    def _significant(
        self, keys: dict[str, Any], rated: pl.DataFrame, most: float, heading: str
    ) -> Proposed:
        least = floors.rounded(float(np.min(rated["keeps"].to_numpy(), initial=most + 1e-9)))
        keys |= {"min": least if rated.height else 0, "evidence": "significant"}
        return Proposed(keys, "", heading)

    def _of_classes(self, metric: str) -> Proposed:
        wanted = find(metric)
        estimates = self._measured.estimates(wanted, None).filter(pl.col("id") == 0)
        multilabel = self._measured.classes.task == "multilabel"
        most = self.floor(f"{metric}_micro" if multilabel else "accuracy")
        heading = "Each class. `significant` fails only on a breach beyond sampling noise."
        keys = {"metric": metric, "per_class": True}
        return self._significant(keys, self._rated(wanted, None, estimates), most, heading)

    def _of_segments(self, metric: str, slicing: Sequence[str]) -> Iterator[Proposed]:
        """Segments that are weak already get their own floor, so that they lower no other's."""
        wanted, most = find(metric), self.floor(metric)
        segments = self._measured.segments.slicing(slicing).drop("rows")
        estimates = self._measured.estimates(wanted, self._of)
        rated = self._rated(
            wanted, self._of, segments.join(estimates, on="id", maintain_order="left")
        )
        weak = rated.filter(pl.col("high") < most, pl.col("rows") >= ROWS_TO_RECUR).sort("keeps")
        # A list of values for each of several columns would name all their combinations.
        weak = weak.head(_MOST_WEAK if len(slicing) == 1 else 1)
        if any(isinstance(self._gate.bins.get(column), str) for column in slicing):
            weak = weak.clear()  # a period does not come again
        heading = "Each segment. `significant` fails only on a breach beyond sampling noise."
        keys: dict[str, Any] = {"metric": metric, "by": list(slicing)}
        named = {column: weak["values"].list.get(i).to_list() for i, column in enumerate(slicing)}
        others = rated.join(weak, on="id", how="anti")
        yield self._significant(
            keys | ({"exclude": named} if weak.height else {}), others, most, heading
        )
        if weak.height:
            heading = "Segments that are weak already, and must not get worse."
            yield self._significant({"metric": metric, "segment": named}, weak, most, heading)
