"""Opening a gate's predictions, with their labels."""

from dataclasses import replace
from datetime import datetime

from cmgate.counting.engine import Opener
from cmgate.dataset.label_table import with_labels
from cmgate.dataset.partition_filter import partition_filter
from cmgate.dataset.source import CONVENTIONAL, Source, model_columns, read_options, wanted_names
from cmgate.errors import ConfigError, listing
from cmgate.expressions.names import find_column, folded
from cmgate.gate.model import Gate


def open_source(
    gate: Gate, data: object, as_of: datetime, opener: Opener, *, prune: bool = False
) -> Source:
    """The predictions with their labels, and the gate with any conventional names filled in.

    With `prune` they serve a run at this time alone, so partitions that it cannot need stay closed.
    """
    if data is None:
        raise ConfigError(
            "No table is given. Name one on the command line, or set `data` in the gate."
        )
    wanted, options = wanted_names(gate), read_options(gate)
    pruned = replace(options, partitions=partition_filter(gate, as_of)) if prune else options
    source = Source(gate, opener(data, wanted, pruned), as_of)
    if gate.estimate_from:
        return _with_labelled_table(source, opener)
    if gate.label_table:
        labels = Source(gate, opener(gate.label_table.path, wanted, options), as_of)
        source = with_labels(source, labels, gate.columns.label or _conventional(labels, "label"))
    return _with_roles(source)


def _with_roles(source: Source) -> Source:
    """With the columns of the usual names in the roles that the gate leaves open."""
    gate, roles = source.gate, source.gate.columns
    found = {}
    if not roles.label and _looks_for_label(source):
        found["label"] = _conventional(source, "label")
    if not (roles.prediction or roles.score):
        found["prediction"] = _conventional(source, "prediction")
    elif not (roles.prediction or gate.checks) and gate.cutoff is None:
        # A score given beside a prediction column adds metrics, and changes none.
        usual = _usual_names(source, "prediction")
        scores = [name.partition(".")[0] for name in model_columns(roles)]
        if len(usual) == 1 and not find_column(usual[0], scores):
            found["prediction"] = usual[0]
    return _with_stored_names(source.with_roles(**found).expanded())


def _with_stored_names(source: Source) -> Source:
    """Hugging Face numbers the classes of a column, and names them in the file's metadata."""
    gate = source.gate
    typed = filter(None, [gate.columns.label, gate.columns.prediction])
    stored = filter(None, (find_column(name, source.rows.schema) for name in typed))
    names = () if gate.class_names else next(filter(None, map(source.rows.class_names, stored)), ())
    if not names:
        return source
    renames = {str(number): name for number, name in enumerate(names)}
    return replace(source, gate=gate.model_copy(update={"class_names": renames}))


def _with_labelled_table(source: Source, opener: Opener) -> Source:
    """For `estimate_from`. That table has the same columns, and tells which they are."""
    gate = source.gate
    rows = opener(gate.estimate_from, wanted_names(gate), read_options(gate))
    plain = Source(gate.model_copy(update={"estimate_from": None}), rows, source.as_of)
    label = gate.columns.label
    if gate.label_table and not (label and plain.columns.has(label)):
        labelled = open_source(plain.gate, gate.estimate_from, source.as_of, opener)
    else:
        plain = replace(plain, gate=plain.gate.model_copy(update={"label_table": None}))
        labelled = _with_roles(plain.with_roles(label=label or _conventional(plain, "label")))
    gate = gate.model_copy(
        update={"columns": labelled.gate.columns, "class_names": labelled.gate.class_names}
    )
    return replace(source, gate=gate, labelled=labelled)


def _looks_for_label(source: Source) -> bool:
    """Checks say whether labels are needed. Without checks, a table may have them or not."""
    if checks := source.gate.checks:
        return any("label" in check.wanted.metric.needs for check in checks)
    return bool(_usual_names(source, "label"))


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
