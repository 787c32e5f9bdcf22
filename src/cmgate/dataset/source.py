"""Rows with the gate that reads them, and the columns that the gate names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from cmgate.counting.count import count
from cmgate.counting.engine import Rows
from cmgate.expressions.columns import Columns
from cmgate.expressions.rules import Rule
from cmgate.expressions.sql import named_columns
from cmgate.gate.model import Baseline, ColumnRoles, Gate
from cmgate.planning.plan import Plan
from cmgate.tables.formats.options import ReadOptions
from cmgate.validation.schema import Validation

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
    taken: frozenset[str] = frozenset()  # the columns that joins added
    unjoined: Rows | None = None  # the table as stored, if joins added to it

    @property
    def columns(self) -> Columns:
        rows = self.rows
        cells = set(rows.schema) - self.taken if rows.delimited else set()
        return Columns(rows.name, rows.schema, rows.peek, self.gate.derive, self.as_of, cells)

    def with_roles(self, **roles: object) -> "Source":
        columns = self.gate.columns.model_copy(update=roles)
        return replace(self, gate=self.gate.model_copy(update={"columns": columns}))

    def enforce(self, rules: Sequence[Rule]) -> None:
        """Check rules in a scan of their own."""
        if rules:
            plan = Plan(None, None, {}, (), {}, {}, {}, tuple(rules))
            Validation(self.rows, plan, count(self.rows, plan)).finish()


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


def model_columns(roles: ColumnRoles | Baseline) -> list[str]:
    scores = roles.score.values() if isinstance(roles.score, dict) else [roles.score]
    return [name for name in (roles.prediction, *scores) if name]


def needed_columns(gate: Gate) -> Iterator[tuple[str, str | None]]:
    """The columns that the gate names outside SQL, each with the kind of values it must hold."""
    roles = gate.columns
    yield from ((name, "classes") for name in (roles.label, roles.prediction) if name)
    numbers = (*model_columns(roles)[bool(roles.prediction) :], roles.weight, roles.count)
    yield from ((name, "single values") for name in numbers if name)
    yield from ((name, "single values") for slicing in gate.slicings for name in slicing)
    yield from (
        (name, None) for name in [*gate.bins, *([gate.window.column] if gate.window else [])]
    )
    for name, expect in gate.expect.items():
        yield name, expect.type or ("single values" if expect.values or expect.present else None)


def wanted_names(gate: Gate) -> list[str]:
    """Every name that may be a column of one of the gate's tables."""
    baseline, labels = gate.baseline, gate.label_table
    sql = [gate.where, baseline and baseline.where, *gate.derive.values()]
    names = [name for name, _ in needed_columns(gate)] + list(gate.columns.id or ())
    names += [name for text in sql if text for name in named_columns(text, "where")]
    if baseline:
        names += model_columns(baseline)
    if labels:
        names += [*(labels.id or ()), *filter(None, (labels.latest_by, labels.known_at))]
    names += [
        name
        for role, usual in CONVENTIONAL.items()
        if not getattr(gate.columns, role)
        for name in usual
    ]
    return list(dict.fromkeys(names))
