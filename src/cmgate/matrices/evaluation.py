"""What measuring a table yields, for verdicts and results to draw on."""

from dataclasses import dataclass, field

import polars as pl

from cmgate.gate.coherence import unmet
from cmgate.matrices.classes import Classes
from cmgate.matrices.segments import SegmentIndex
from cmgate.metrics.counts import Counts
from cmgate.metrics.definition import Need, Wanted
from cmgate.metrics.evaluate import estimates
from cmgate.result.run_result import Curve, Cutoff, Junk


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model on one set of rows."""

    classes: Classes
    segments: SegmentIndex
    counts: Counts
    provides: set[Need]
    matrix: pl.DataFrame | None = None  # as in a result
    junk: list[Junk] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    cutoffs: list[Cutoff] = field(default_factory=list)
    _estimates: dict[tuple[str, str | None], pl.DataFrame] = field(default_factory=dict, init=False)

    def lacks(self, wanted: Wanted) -> str | None:
        """Why the metric cannot be had here, if it cannot."""
        if self.classes.task not in wanted.metric.tasks:
            return f"{wanted.name} is not a metric of a {self.classes.task} table."
        if problem := unmet(wanted, self.provides):
            return problem
        if wanted.metric.value is None:
            of_classes = wanted.metric.level == "class" and wanted.average != "micro"
            frame = self.counts.classes if of_classes else self.counts.totals
            key = (wanted.bare if of_classes else wanted).key
            if key not in frame or (of_classes and wanted.average and not self._ranks_all(key)):
                return f"{wanted.key} was not measured."
        return None

    def _ranks_all(self, key: str) -> bool:
        """One score ranks only the positive class, unless more was asked for."""
        rankable = pl.col("support").is_between(0, pl.col("rows"), "none")
        return not self.counts.classes.filter(pl.col("id") == 0, rankable)[key].has_nulls()

    def estimates(self, wanted: Wanted, of: str | None) -> pl.DataFrame:
        if (wanted.key, of) not in self._estimates:
            found = estimates(self.counts, wanted, self.classes.task, of)
            self._estimates[wanted.key, of] = found
        return self._estimates[wanted.key, of]


@dataclass(frozen=True, eq=False)
class Comparison:
    candidate: Evaluation
    baseline: Evaluation | None = None  # None also if it does not exist yet
    baseline_name: str | None = None
    paired: bool = False  # then both have the same segments
    warnings: list[str] = field(default_factory=list)
