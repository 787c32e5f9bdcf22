"""Choosing a cutoff: a table of candidates over all rows, and the best one in each segment."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Literal

import polars as pl

from cmgate.expressions.columns import Columns
from cmgate.gate.model import Gate
from cmgate.gate.yaml_text import flow
from cmgate.matrices.costs import cost_cells
from cmgate.matrices.scores.curves import rates
from cmgate.matrices.scores.model_scan import ModelScan
from cmgate.matrices.scores.rankings import Rankings
from cmgate.planning.measures import row_costs
from cmgate.planning.outputs.scores import reaches
from cmgate.result.run_result import BestCutoff, Cutoff, CutoffProposal

MOST_PROPOSED = 1000  # segments of one column
_Goal = Literal["f1", "cost"]
_MARKS: dict[_Goal, str] = {"f1": "best F1", "cost": "lowest cost"}
_tp, _fp, _positives, _negatives = map(pl.col, ("tp", "fp", "positives", "negatives"))
_F1 = 2 * _tp / (_tp + _fp + _positives)
_RECALLS = [*(step / 10 for step in range(1, 10)), 0.95, 0.99]
_LEEWAY = 0.025  # the most that rounding a cutoff adds to its recall


@dataclass(frozen=True, eq=False)
class CutoffSearch:
    """For one score. With `costs`, it knows what a row costs if it is `flagged`, and if not."""

    scan: ModelScan
    flagged: pl.Expr | None = None
    passed: pl.Expr | None = None

    @classmethod
    def of(cls, scan: ModelScan, gate: Gate, columns: Columns) -> "CutoffSearch":
        if not gate.costs:
            return cls(scan)
        cells, (costs, _) = cost_cells(gate, scan.measured.classes), row_costs(gate, columns)

        def if_predicted(position: int) -> pl.Expr:
            cost = pl.lit(0.0)
            for (actual, predicted), own in zip(cells, costs, strict=True):
                if predicted == position:
                    cost = pl.when(scan.truth == actual).then(own).otherwise(cost)
            return cost

        return cls(scan, if_predicted(scan.positions[0]), if_predicted(1 - scan.positions[0]))

    @property
    def surcharge(self) -> pl.Expr | None:
        if self.flagged is None or self.passed is None:
            return None
        return (self.flagged - self.passed).fill_null(0)

    @property
    def goals(self) -> dict[_Goal, pl.Expr]:
        """Each is highest at the best point of a curve."""
        return {"f1": _F1} if self.flagged is None else {"f1": _F1, "cost": -pl.col("surcharge")}

    def results(self, ranked: Rankings) -> tuple[list[Cutoff], list[CutoffProposal]]:
        """`ranked` was swept with these goals. One more scan gives each row of the table."""
        best = {goal: _best_points(ranked, value) for goal, value in self.goals.items()}
        marks: dict[float, list[str]] = {cutoff: [] for cutoff in _at_recalls(ranked)}
        for goal, points in best.items():
            marks.setdefault(points["cutoff"][0], []).append(_MARKS[goal])
        if (in_use := self.scan.model.cutoff) is not None:
            marks.setdefault(in_use, []).append("in use")
        sums = self._sums(sorted(marks))
        if "unknown" not in sums or sums["unknown"].sum():
            return _table(sums, marks, costs=False), list(self._proposals("f1", best["f1"], _F1))
        passed = sums.group_by(segment="id").agg(pl.col("passed").sum())
        points = best["cost"].join(passed, on="segment", maintain_order="left")
        cost = (pl.col("passed") + pl.col("surcharge")) / (_positives + _negatives)
        return _table(sums, marks, costs=True), list(self._proposals("cost", points, cost))

    def _sums(self, cutoffs: list[float]) -> pl.DataFrame:
        """By segment, and by `bin`: how many of the cutoffs the score reaches."""
        scan, score = self.scan, self.scan.scores
        reached = (reaches(score.expr, score.dtype, cutoff).cast(pl.UInt8) for cutoff in cutoffs)
        summed = {"positive": scan.truth == scan.positions[0]}
        if self.flagged is not None and self.passed is not None:
            unknown = (self.flagged + self.passed).is_null()
            summed |= {"flagged": self.flagged, "passed": self.passed, "unknown": unknown}
        return scan.sums(summed, pl.sum_horizontal(reached).cast(pl.UInt8))

    def _proposals(
        self, goal: _Goal, points: pl.DataFrame, best: pl.Expr
    ) -> Iterator[CutoffProposal]:
        index, default = self.scan.measured.segments, points["cutoff"][0]
        keys = self.scan.segments.plan.keys
        usable = points.filter(_positives > 0).select("cutoff", id="segment", best=best)
        for slicing, found in self.scan.segments.found.items():
            if len(slicing) != 1 or len(found) > MOST_PROPOSED:
                continue
            by = keys[slicing[0]].column
            segments = index.slicing([by]).join(usable, on="id", maintain_order="left")
            listed = segments.select(pl.col("values").list.first(), "cutoff", "best", "rows")
            each = [
                BestCutoff(value=value, cutoff=cutoff, best=reached, rows=rows)
                for value, cutoff, reached, rows in listed.iter_rows()
            ]
            if any(segment["value"] is not None for segment in each):
                text = _as_yaml(by, each, default)
                yield CutoffProposal(by=by, goal=goal, segments=each, default=default, yaml=text)


def _best_points(ranked: Rankings, goal: pl.Expr) -> pl.DataFrame:
    """The best point of each `segment`; of equals, the highest. Its `cutoff` reproduces it."""
    width = ranked.targets.width
    points = ranked.candidates.filter(pl.col("id") % width == 0)
    points = points.join(ranked.sizes, on="id", maintain_order="left")
    return points.filter((pl.int_range(pl.len()) == goal.fill_nan(0).arg_max()).over("id")).select(
        pl.all(),
        segment=pl.col("id") // width,
        cutoff=pl.col("score").cast(pl.String).cast(pl.Float64),  # as short as its precision allows
    )


def _at_recalls(ranked: Rankings) -> Iterator[float]:
    """Round cutoffs near quantiles of the positives' scores, however rare the positives are."""
    points = ranked.points.filter(id=0)
    recalls, scores = points["tp"] / ranked.sizes["positives"][0], points["score"]
    for wanted in _RECALLS:
        at = recalls.search_sorted(wanted - 1e-9)
        leeway = min(_LEEWAY, (1 - wanted) / 4)
        beyond = recalls.search_sorted(max(wanted + leeway, recalls[at]), "right")
        highest = float(scores[at : at + 1].cast(pl.String).item())
        lowest = scores[beyond] if beyond < len(scores) else highest - abs(highest) / 100
        yield _shortest(lowest, highest)


def _shortest(above: float, up_to: float) -> float:
    """The number with the fewest digits in that range."""
    exact = Decimal(repr(up_to))
    rounded = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(1, 17))
    return next((value for value in rounded if value > above), up_to)


def _table(sums: pl.DataFrame, marks: dict[float, list[str]], costs: bool) -> list[Cutoff]:
    overall, total, positive = sums.filter(id=0), pl.col("total"), pl.col("positive")
    rows = []
    for i, cutoff in enumerate(sorted(marks)):
        reached = pl.col("bin") > i
        point = overall.select(
            tp=(positive * reached).sum(),
            fp=((total - positive) * reached).sum(),
            positives=positive.sum(),
            negatives=(total - positive).sum(),
        )
        precision, recall, f1, fpr = rates(point, "precision", "recall", "f1", "fpr").row(0)
        cost = pl.when(reached).then("flagged").otherwise("passed").sum() / total.sum()
        rows.append(
            Cutoff(
                cutoff=cutoff,
                precision=precision,
                recall=recall,
                f1=f1,
                false_positive_rate=fpr,
                cost=overall.select(cost).item() if costs else None,
                marks=[mark for mark in marks[cutoff] if costs or mark != _MARKS["cost"]],
            )
        )
    return rows


def _as_yaml(by: str, segments: list[BestCutoff], default: float) -> str:
    named = (each for each in segments if each["value"] is not None)
    values = [f"    {flow(each['value'])}: {flow(each['cutoff'])}" for each in named]
    lines = ["cutoff:", f"  by: {flow(by)}", "  values:", *values, f"  default: {flow(default)}"]
    return "\n".join(lines)
