"""Finding out what shape a table's labels and predictions have, and reading them in it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from operator import methodcaller

import polars as pl

from cmgate.dataset.list_survey import survey_first_rows, survey_lists
from cmgate.dataset.sequences import by_position
from cmgate.dataset.source import Source, own_label
from cmgate.errors import ConfigError, DataError, listing, quoted
from cmgate.expressions.values import is_text
from cmgate.gate.model import Gate
from cmgate.planning.added_columns import ROW_NUMBER, added_column
from cmgate.planning.main_scan import LISTED
from cmgate.planning.outputs.cells import FIRST_ROWS, CellReader, OutputColumn
from cmgate.planning.outputs.lists import from_indicators, only_item, usual_length
from cmgate.planning.outputs.model_output import Model, Outputs, model_of
from cmgate.planning.outputs.naming import DOUBTFUL, Naming
from cmgate.planning.outputs.score_shapes import holds_scores
from cmgate.planning.plan import columns_of


def read_outputs(source: Source, gates: Sequence[Gate]) -> tuple[Source, Outputs]:
    """`gates` are the candidate's and any paired baseline's. Sequences make other rows."""
    source, reader = _with_text_parsed(source, gates)
    gate = source.gate
    cluster = tuple(gate.columns.cluster or ())
    if gate.lists == "sequence":
        source, stand_ins = by_position(source, gates, reader)
        reader = replace(_reader(source), stand_ins={**reader.stand_ins, **stand_ins})
        cluster = cluster or tuple(gate.columns.id or [ROW_NUMBER])
    naming = Naming.of(gate)
    label = _class_column(reader, own_label(gate), "label")
    given = [_class_column(reader, own.columns.prediction, "prediction") for own in gates]

    named: tuple[str, ...] = ()
    leading = label or given[0]
    if leading and leading.dtype.is_nested():
        (label, *given), named = _from_lists(source, [label, *given], naming)
        leading = label or given[0]
    multilabel = bool(leading and leading.dtype.is_nested())
    if multilabel:
        _need_lists([label, *given], gate, reader.table)
    models = [
        model_of(own, reader, naming, column, multilabel=multilabel)
        if multilabel or not (column and column.dtype.is_nested())
        else _model_of_lists(own, reader, naming, column)
        for own, column in zip(gates, given, strict=True)
    ]
    if not (label or models[0].predicted or gate.estimate_from):
        raise ConfigError(
            f"{reader.table} gives scores, but neither labels nor predictions. Name the column of"
            " true classes with --label, or make predictions with --cutoff."
        )
    return source, Outputs(
        label=label.key if label else None,
        labelled=_labelled(label, gate, naming),
        models=models,
        naming=naming,
        multilabel=multilabel,
        classes=named or models[0].classes,
        cluster=cluster,
        rules=label.rules if label else (),
    )


def _with_text_parsed(source: Source, gates: Sequence[Gate]) -> tuple[Source, CellReader]:
    """Lists and objects that were saved as text, as columns of their own.

    Polars would parse the text again for each expression that uses it.
    """
    reader, roles = _reader(source), [gate.columns for gate in gates]
    classes = filter(None, [own_label(source.gate), *(own.prediction for own in roles)])
    read = [*map(reader.read, classes)]
    read += [reader.scores(own.score) for own in roles if isinstance(own.score, str)]
    read = [c for c in read if c.dtype.is_nested() and is_text(reader.columns.get(c.column).dtype)]
    if not read:
        return source, reader
    stand_ins = {each.column: added_column(f"parsed {each.column}") for each in read}
    parsed = {stand_ins[each.column]: each.expr for each in read}
    rows = source.rows.transformed(
        methodcaller("with_columns", **parsed), columns_of(parsed.values())
    )
    source = replace(source, rows=rows, rules=(*source.rules, *(r for c in read for r in c.rules)))
    return source, replace(_reader(source), stand_ins=stand_ins)


def _reader(source: Source) -> CellReader:
    def first_rows(reads: Sequence[str], condition: pl.Expr | None) -> pl.DataFrame:
        if condition is None:
            return unfiltered(tuple(reads))
        kept = pl.all_horizontal(condition, *source.filters)
        return source.rows.where(kept).peek(reads, FIRST_ROWS)

    unfiltered = cache(partial(source.rows.peek, rows=FIRST_ROWS))
    return CellReader(source.gate, source.columns, source.rows.name, first_rows)


def _class_column(reader: CellReader, name: str | None, role: str) -> OutputColumn | None:
    if name is None:
        return None
    cells = reader.classes(name)
    if not cells.dtype.is_nested():
        return cells
    plain_items = isinstance(cells.dtype, pl.List) and not cells.item_type.is_nested()
    if holds_scores(cells) and role == "prediction":
        raise DataError(
            f"{reader.table}: column {quoted(name)} holds scores, not predicted classes. Give it as"
            f" the score: --score {quoted(name)}, or `columns.score`."
        )
    if not plain_items or holds_scores(cells):
        raise DataError(
            f"{reader.table}: column {quoted(name)} is of type {quoted(cells.dtype)}, but must hold"
            " classes. Name another column or a field of it (a.b), or convert it with `derive`."
        )
    return cells


def _from_lists(
    source: Source, columns: Sequence[OutputColumn | None], naming: Naming
) -> tuple[list[OutputColumn | None], tuple[str, ...]]:
    """The label and the predictions as tags or as one class a row, and any classes they name."""
    gate, table = source.gate, source.rows.name
    lists = [column for column in columns if column and column.dtype.is_nested()]
    alone = len(lists) == 1 and columns[0] is not None  # no prediction is a list
    if gate.lists == "tags":
        return list(columns), ()
    survey = survey_lists(source, lists, first_rows=True)
    if gate.lists or not survey.are_plainly_tags:
        survey = survey_lists(source, lists)
    if (gate.lists or survey.kind(lists, table)) == "tags":
        single = alone and survey.longest == 1
        return [only_item(lists[0]) if single else columns[0], *columns[1:]], ()

    width = usual_length(lists[0])
    by_cutoff = gate.cutoff is not None and not gate.columns.prediction and width > 2
    of_tags = any("multiclass" not in check.wanted.metric.tasks for check in gate.checks)
    one_hot = not (survey.not_one_hot or by_cutoff or (of_tags and not alone))
    lenient = gate.invalid_predictions == "wrong"
    read = [
        from_indicators(column, width, naming, table, one_hot=one_hot, lenient=lenient and i > 0)
        if column and column.dtype.is_nested()
        else column
        for i, column in enumerate(columns)
    ]
    return read, naming.renamed(naming.positions(width) or ()) if width > 1 else ()


def _model_of_lists(gate: Gate, reader: CellReader, naming: Naming, lists: OutputColumn) -> Model:
    """Lists of predictions beside one label a row: a ranking, or one-hot."""
    survey = survey_first_rows(lists)
    kind = gate.lists or ("indicators" if survey.are_indicators else "tags")
    if not gate.lists and kind == "indicators" and survey.longest == 2 and not survey.repeating:
        raise DataError(
            f"{reader.table}: column {quoted(lists.column)} holds [0, 1] and [1, 0], which may be"
            " one-hot or the classes in ranked order. Say which with `lists` (--lists):"
            " `indicators` for one-hot, or `tags` for a ranking."
        )
    if kind == "indicators":
        lenient = gate.invalid_predictions == "wrong"
        given = from_indicators(
            lists, usual_length(lists), naming, reader.table, one_hot=True, lenient=lenient
        )
        return model_of(gate, reader, naming, given)
    ranking = lists if (survey.longest or 0) > 1 else None
    return model_of(gate, reader, naming, lists.becomes(lists.expr.list.first()), ranking)


def _need_lists(columns: Sequence[OutputColumn | None], gate: Gate, table: str) -> None:
    typed = [column for column in columns if column and column.dtype != pl.Null]
    if plain := [column.column for column in typed if not column.dtype.is_nested()]:
        lists = [column.column for column in typed if column.dtype.is_nested()]
        raise DataError(
            f"{table}: {listing(lists)} holds lists of tags, but {listing(plain)} does not. Make"
            " both lists, or set `separator` if the tags are written as text."
        )
    if gate.label_table and gate.label_table.fill_missing is not None:
        raise ConfigError(
            f"{gate.locate('label_table', 'fill_missing')}a multilabel gate takes no"
            " `fill_missing`. Remove it."
        )


def _labelled(label: OutputColumn | None, gate: Gate, naming: Naming) -> pl.Expr:
    """Rows whose label is not missing, or comes from `fill_missing`."""
    if label is None:
        return pl.lit(False)
    given = label.expr.is_not_null()
    may_be_missing = gate.max_missing_labels or naming.padding
    if may_be_missing and not label.dtype.is_nested():
        if is_text(label.dtype):
            spellings = pl.concat([label.sample.cast(pl.String), pl.Series(DOUBTFUL)])
            naming = naming.having_seen(spellings)
        given = naming.is_given(label.expr, label.dtype)
    filled = gate.label_table and gate.label_table.fill_missing is not None
    return given | pl.col(LISTED).is_null() if filled else given
