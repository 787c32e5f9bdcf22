"""Rows with the gate that reads them, and the columns that the gate names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from cmgate.counting.engine import Rows
from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule
from cmgate.expressions.sql import named_columns
from cmgate.gate.model import Baseline, ColumnRoles, Gate, SegmentCutoffs
from cmgate.planning.main_scan import filters, keeping
from cmgate.planning.outputs.score_columns import matching_columns
from cmgate.tables.formats.options import ReadOptions
from cmgate.validation.schema import broken_rules, invalid

CONVENTIONAL = {
    "label": ("label", "y_true", "actual", "target"),
    "prediction": ("prediction", "y_pred", "predicted", "pred"),
}


@dataclass(frozen=True, eq=False)
class Source:
    """Rows, with the gate that reads them."""

    gate: Gate
    rows: Rows
    as_of: datetime
    rules: tuple[Rule, ...] = ()  # that joins left to check in the scan
    unjoined: Rows | None = None  # the table as stored, if joins added to it
    labelled: "Source | None" = None  # the table of `estimate_from`

    @property
    def columns(self) -> Columns:
        rows = self.rows
        return Columns(rows.name, rows.schema, rows.peek, self.gate.derive, self.as_of)

    @property
    def filters(self) -> list[pl.Expr]:
        """What the rows to evaluate meet: the gate's `where` and `window`."""
        return [keeping(c) for c in filters(self.gate, self.columns, self.as_of) if c]

    def expanded(self) -> "Source":
        """With a score such as `p_*` spelt out, as a column for each class."""
        score = self.gate.columns.score
        if not isinstance(score, str) or "*" not in score or self.columns.has(score):
            return self
        return self.with_roles(score=matching_columns(score, self.gate, self.columns))

    def with_roles(self, **roles: object) -> "Source":
        columns = self.gate.columns.model_copy(update=roles)
        return replace(self, gate=self.gate.model_copy(update={"columns": columns}))

    def enforce(self, rules: Sequence[Rule]) -> None:
        """Check rules in a scan of their own."""
        if problems := broken_rules(self.rows, rules):
            raise invalid(self.rows.name, problems)


def read_options(gate: Gate) -> ReadOptions:
    """How to read the gate's text tables."""
    tagged: list[str] = []
    if gate.separator is not None:
        roles, baseline = gate.columns, gate.baseline
        named = (roles.label, roles.prediction, baseline.prediction if baseline else None)
        tagged = [*filter(None, named), *CONVENTIONAL["label"], *CONVENTIONAL["prediction"]]
        derived = [sql for name, sql in gate.derive.items() if name in tagged]
        tagged += [name for sql in derived for name in named_columns(sql, "derive")]
    return ReadOptions(gate.encoding, tuple(gate.header or ()), tuple(tagged))


def own_label(gate: Gate) -> str | None:
    """The column of labels that a run reads. Estimates read none."""
    return None if gate.estimate_from else gate.columns.label


def model_columns(roles: ColumnRoles | Baseline) -> list[str]:
    scores = roles.score.values() if isinstance(roles.score, dict) else [roles.score]
    return [name for name in (roles.prediction, *scores) if name]


def needed_columns(gate: Gate) -> Iterator[tuple[str, str | None]]:
    """The columns that the gate names outside SQL, each with the kind of values it must hold."""
    roles = gate.columns
    # These come in many shapes, and what reads them says which it takes.
    yield from ((name, None) for name in (own_label(gate), *model_columns(roles)) if name)
    single = [roles.weight, roles.count, *(roles.cluster or ()), *_cutoff_columns(gate)]
    yield from ((name, "single values") for name in single if name)
    yield from ((name, "single values") for slicing in gate.slicings for name in slicing)
    yield from (
        (name, None) for name in [*gate.bins, *([gate.window.column] if gate.window else [])]
    )
    for name, expect in gate.expect.items():
        yield name, expect.type or ("single values" if expect.values or expect.present else None)


def _cutoff_columns(model: Gate | Baseline) -> list[str]:
    return [model.cutoff.by] if isinstance(model.cutoff, SegmentCutoffs) else []


def wanted_names(gate: Gate) -> list[str]:
    """Every name that may be a column of one of the gate's tables."""
    baseline, labels = gate.baseline, gate.label_table
    sql = [gate.where, baseline and baseline.where, *gate.derive.values()]
    sql += [entry.cost for entry in gate.costs if isinstance(entry.cost, str)]
    names = [name for name, _ in needed_columns(gate)] + list(gate.columns.id or ())
    names += [name for text in sql if text for name in named_columns(text, "where")]
    if baseline:
        names += [*model_columns(baseline), *_cutoff_columns(baseline)]
    if labels:
        names += [*(labels.id or ()), *filter(None, (labels.latest_by, labels.known_at))]
    names += [
        name
        for role, usual in CONVENTIONAL.items()
        if not getattr(gate.columns, role)
        for name in usual
    ]
    return list(dict.fromkeys(names))
