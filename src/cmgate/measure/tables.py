"""Opening a gate's tables, and joining late labels and a paired baseline to the predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from cmgate.config.model import Baseline, ColumnRoles, Gate
from cmgate.data.columns import Columns
from cmgate.data.names import column, find_column, folded
from cmgate.data.rules import Rule, Value
from cmgate.data.sql import named_columns
from cmgate.engines.count import count
from cmgate.engines.rows import Join, Opener, RepeatedIds, Rows
from cmgate.errors import ConfigError, DataError, counted, listing, quoted
from cmgate.measure.validate import Validation, validate_columns
from cmgate.plan.build import LISTED
from cmgate.plan.model import Plan, columns_of
from cmgate.values import segment_name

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
        names += [*(labels.id or ()), *([labels.latest_by] if labels.latest_by else [])]
    names += [
        name
        for role, usual in CONVENTIONAL.items()
        if not getattr(gate.columns, role)
        for name in usual
    ]
    return list(dict.fromkeys(names))


def open_source(gate: Gate, data: object, as_of: datetime, opener: Opener) -> Source:
    """The predictions with their labels, and the gate with any conventional names filled in."""
    if data is None:
        raise ConfigError(
            "No table is given. Name one on the command line, or set `data` in the gate."
        )
    source = Source(gate, opener(data, wanted_names(gate), gate.encoding), as_of)
    if gate.label_table:
        source = _with_labels(
            source, opener(gate.label_table.path, wanted_names(gate), gate.encoding)
        )
    roles = gate.columns
    found = {}
    if not roles.label:
        found["label"] = _conventional(source, "label")
    if not (roles.prediction or roles.score):
        found["prediction"] = _conventional(source, "prediction")
    elif not (roles.prediction or gate.checks) and gate.cutoff is None:
        # A score given beside a prediction column adds metrics, and changes none.
        usual = _usual_names(source, "prediction")
        if len(usual) == 1 and not find_column(usual[0], model_columns(roles)):
            found["prediction"] = usual[0]
    return source.with_roles(**found)


def _usual_names(source: Source, role: str) -> list[str]:
    names = dict.fromkeys([*source.rows.schema, *source.gate.derive])
    return [name for name in names if folded(name) in CONVENTIONAL[role]]


def _conventional(source: Source, role: str) -> str:
    found = _usual_names(source, role)
    if len(found) == 1:
        return found[0]
    cause = (
        f"could be any of {listing(found)}"
        if found
        else f"has none of the usual names ({', '.join(CONVENTIONAL[role])})"
    )
    raise ConfigError(
        f"The {role} column of {source.rows.name} {cause}. Name it with --{role}."
        f" The columns are {listing(source.rows.schema, 30)}."
    )


def _with_labels(source: Source, rows: Rows) -> Source:
    gate, table = source.gate, source.gate.label_table
    assert table is not None
    labels = Source(gate, rows, source.as_of)
    columns, ids = labels.columns, table.id or gate.columns.id or ()
    label = gate.columns.label or _conventional(labels, "label")
    validate_columns(
        rows.name,
        columns,
        [(label, "classes"), *((name, None) for name in [table.latest_by] if name)],
    )
    # The label comes from here, and so does whatever else the predictions lack.
    own = source.rows.schema
    roots = (root for name in wanted_names(gate) for root in (name, name.partition(".")[0]))
    lacking = [find_column(root, rows.schema) for root in roots if not find_column(root, own)]
    taken = [*columns_of([columns.get(label).expr]), *filter(None, lacking)]
    take = {find_column(name, own) or name: column(name) for name in taken}
    latest = columns.ordered(table.latest_by) if table.latest_by else None
    labels.enforce(latest.rules if latest else ())
    fix = "Remove the repeats, or name the column that tells the newest in `label_table.latest_by`."
    if latest:
        fix = f"They tie on {quoted(table.latest_by)} and disagree. Remove the wrong rows."
    take[LISTED] = pl.lit(True)
    return joined(source, labels, ids, take, fix, latest.expr if latest else None)


def joined(
    left: Source,
    right: Source,
    right_ids: Iterable[str],
    take: dict[str, pl.Expr],
    fix: str,
    latest: pl.Expr | None = None,
) -> Source:
    """`left`, with columns from the row of `right` that has the same id."""
    sides = []
    for source, ids in ((left, left.gate.columns.id or ()), (right, list(right_ids))):
        columns = source.columns
        validate_columns(source.rows.name, columns, [(name, "single values") for name in ids])
        sides.append([columns.get(name) for name in ids])
    right.enforce([rule for value in sides[1] for rule in value.rules])
    left_keys, right_keys = zip(*map(_comparable, *sides), strict=True)
    if left.gate.separator and right.rows.delimited:
        # After the join, a null will mean that no row matched.
        types = pl.LazyFrame(schema=right.rows.schema).select(**take).collect_schema()
        take = {n: e.fill_null("") if types[n] == pl.String else e for n, e in take.items()}
    try:
        rows = left.rows.join(right.rows, Join(left_keys, right_keys, take, latest))
    except RepeatedIds as repeats:
        raise DataError(
            f"{right.rows.name}: column {listing(ids)} has {counted(repeats.ids, 'id')} on more"
            f" than one row, such as {listing(repeats.example)}. {fix}"
        ) from None
    rules = (*left.rules, *(rule for value in sides[0] for rule in value.rules))
    return replace(left, rows=rows, rules=rules, taken=left.taken | take.keys())


def _comparable(first: Value, second: Value) -> tuple[pl.Expr, pl.Expr]:
    """Two ids in one type, such that 7, 7.0 and "7" match."""
    dtypes = {first.dtype, second.dtype}
    if len(dtypes) == 1 and (first.dtype.is_integer() or first.dtype in (pl.Binary, pl.Date)):
        return first.expr, second.expr
    if all(dtype.is_integer() for dtype in dtypes):
        wide = pl.Int128 if dtypes & {pl.UInt64(), pl.Int128()} else pl.Int64
        return first.expr.cast(wide), second.expr.cast(wide)

    def text(value: Value) -> pl.Expr:
        if value.dtype != pl.String:
            return segment_name(value.expr, value.dtype)
        plain = value.expr.str.strip_chars().str.strip_suffix(".0")
        return pl.when(plain != "").then(plain)

    return text(first), text(second)
