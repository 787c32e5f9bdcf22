"""A table before and after its scan: how it is read, and what was measured on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cmgate.dataset.source import Source
from cmgate.gate.model import Gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.single_label import SingleLabel
from cmgate.planning.outputs.model_output import Model, Outputs
from cmgate.planning.plan import Plan
from cmgate.result.run_result import RowCounts

if TYPE_CHECKING:
    from cmgate.matrices.calibration import Calibration


@dataclass(frozen=True, eq=False)
class PlannedScan:
    """Each list has the candidate, and then any paired baseline."""

    stored: Source
    source: Source  # the same, but for sequences: that has a row for each position
    gates: list[Gate]
    outputs: Outputs
    demands: Sequence[Demand]
    plan: Plan
    counted: Plan  # the same, but for multilabel: that counts tags
    calibration: "Calibration | None" = None  # with `estimate_from`


@dataclass(frozen=True, eq=False)
class ScannedTable:
    source: Source
    plan: Plan
    outcomes: SingleLabel | Multilabel
    models: list[Model]
    measured: list[Evaluation]  # the candidate, then any paired baseline
    flags: Mapping[str, int]  # how many stored rows have each flag of the plan
    rows: RowCounts
    warnings: list[str] = field(default_factory=list)
