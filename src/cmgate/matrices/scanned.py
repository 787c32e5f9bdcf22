"""A table after its scan: how it was read, and what was measured on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cmgate.dataset.source import Source
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.multilabel import Multilabel
from cmgate.matrices.single_label import SingleLabel
from cmgate.planning.outputs.model_output import Model
from cmgate.planning.plan import Plan


@dataclass(frozen=True, eq=False)
class ScannedTable:
    source: Source
    plan: Plan
    outcomes: SingleLabel | Multilabel
    models: list[Model]
    measured: list[Evaluation]  # the candidate, then any paired baseline
    flags: Mapping[str, int]  # how many stored rows have each flag of the plan
    warnings: list[str] = field(default_factory=list)
