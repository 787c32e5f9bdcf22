"""Opening a gate's predictions, with their labels."""

from datetime import datetime

import polars as pl

from cmgate.counting.engine import Opener, Rows
from cmgate.dataset.joins import joined
from cmgate.dataset.source import CONVENTIONAL, Source, model_columns, wanted_names
from cmgate.errors import ConfigError, listing, quoted
from cmgate.expressions.names import column, find_column, folded
from cmgate.gate.model import Gate
from cmgate.planning.main_scan import LISTED
from cmgate.planning.plan import columns_of
from cmgate.validation.schema import validate_columns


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
