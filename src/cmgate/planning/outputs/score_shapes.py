"""The nested shapes in which models write scores, reduced to two: by position, and by class."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from cmgate.errors import DataError, quoted
from cmgate.expressions.spelling import mostly
from cmgate.expressions.values import is_text
from cmgate.planning.outputs.cells import OutputColumn

_SPARK_VECTOR = {"type", "size", "indices", "values"}
# Names of fields, with the likeliest first.
_SCORE_FIELDS = ("prob", "score", "conf", "logit", "likelihood", "^values?$")
_CLASS_FIELDS = ("name", "label", "class", "categor", "^(key|value|tag|token|intent)s?$", "pred")


@dataclass(frozen=True, eq=False)
class ByPosition:
    """A score for each position. A row of another width is null."""

    array: pl.Expr
    width: int
    dtype: pl.DataType  # of one score


@dataclass(frozen=True, eq=False)
class ByClass:
    """Two lists of one length. Rows may list their classes in any order, or only the best."""

    classes: OutputColumn
    scores: OutputColumn


ScoreShape = ByPosition | ByClass


def score_shape(cells: OutputColumn, table: str) -> ScoreShape:
    if cells.sample.is_empty():
        raise DataError(
            f"{table}: column {quoted(cells.column)} has no scores on the rows to evaluate. Check"
            " the column, `where` and `window`."
        )
    if shape := recognised(cells):
        return shape
    raise DataError(
        f"{table}: column {quoted(cells.column)} of type {quoted(cells.dtype)} holds no scores that"
        " can be read. Give --score a number, a list of numbers, a map from class to score, or"
        " pairs of class and score. To name a field, write a.b."
    )


def side_by_side(
    classes: OutputColumn, scores: OutputColumn, first: pl.DataFrame
) -> ByClass | None:
    """Two columns of lists, if each score is that of the class beside it.

    So it is where the scores fall along every list, or every list has the same classes in the same
    order. `first` holds the first rows of both columns.
    """
    if not isinstance(scores.dtype, pl.List | pl.Array) or scores.item_type.is_nested():
        return None
    paired = _by_class(replace(classes, first=first), replace(scores, first=first))
    if paired is None or not mostly(paired.scores.on_first_rows(paired.scores.expr.is_not_null())):
        return None
    values = paired.scores.sample
    falling = values.equals(values.list.sort(descending=True))
    return paired if falling or paired.classes.sample.n_unique() == 1 else None


def recognised(cells: OutputColumn) -> ScoreShape | None:
    """The shape of a nested column, if it holds scores."""
    dtype, value = cells.dtype, cells.expr
    if isinstance(dtype, pl.Map):
        return _by_class(cells.becomes(value.map.keys()), cells.becomes(value.map.values()))
    if isinstance(dtype, pl.Struct):
        return _of_struct(cells, dtype)
    if not isinstance(dtype, pl.List | pl.Array):
        return None
    if cells.item_type.is_nested():
        return _of_nested_items(cells.as_list())
    if not _holds_numbers(cells):
        return None
    if isinstance(dtype, pl.Array):
        item = _float_type(cells.item_type)
        return ByPosition(value.cast(pl.Array(item, dtype.size), strict=False), dtype.size, item)
    return _by_position(_as_floats(cells))


def _float_type(stored: pl.DataType) -> pl.DataType:
    return pl.Float32() if stored == pl.Float32 else pl.Float64()


def _as_floats(lists: OutputColumn) -> OutputColumn:
    return lists.becomes(lists.expr.cast(pl.List(_float_type(lists.item_type)), strict=False))


def _holds_numbers(cells: OutputColumn) -> bool:
    """Whether its values, or the items of its lists, are numbers."""
    values = cells.sample
    if isinstance(values.dtype, pl.List | pl.Array):
        values = values.head(20).explode().drop_nulls()
    if is_text(values.dtype):
        return mostly(values.cast(pl.String).cast(pl.Float64, strict=False).is_not_null())
    return values.dtype.is_numeric()


def _by_position(lists: OutputColumn) -> ByPosition | None:
    widths = lists.sample.list.len()
    if not widths.max():
        return None
    width = int(widths.filter(widths > 0).mode().sort()[-1])
    array = pl.when(lists.expr.list.len() == width).then(lists.expr).list.to_array(width)
    return ByPosition(array, width, lists.item_type)


def _by_class(classes: OutputColumn, scores: OutputColumn) -> ByClass | None:
    classes, scores = classes.as_list(), scores.as_list()
    if classes.item_type.is_nested() or not _holds_numbers(scores):
        return None
    scores = _as_floats(scores)
    matching = pl.when(classes.expr.list.len() == scores.expr.list.len())
    return ByClass(*(side.becomes(matching.then(side.expr)) for side in (classes, scores)))


def _of_struct(cells: OutputColumn, dtype: pl.Struct) -> ScoreShape | None:
    fields = {
        field.name: cells.becomes(cells.expr.struct[i]) for i, field in enumerate(dtype.fields)
    }
    if fields.keys() == _SPARK_VECTOR:
        return _of_spark_vector(fields)
    lists = {
        name: field.as_list()
        for name, field in fields.items()
        if isinstance(field.dtype, pl.List | pl.Array) and not field.item_type.is_nested()
    }
    if scores := _score_field(lists):  # a list of another length is not their classes
        lengths = {name: each.sample.list.len().max() for name, each in lists.items()}
        lists = {name: each for name, each in lists.items() if lengths[name] == lengths[scores]}
    if pair := _class_and_score(lists):
        return _by_class(*pair)
    # A response with its scores in one field, among other things.
    nested = {name: field for name, field in fields.items() if field.dtype.is_nested()}
    if (
        inner := _named(nested, _SCORE_FIELDS)
        or scores
        or (len(nested) == 1 and next(iter(nested)))
    ):
        return recognised(nested[str(inner)])
    all_numbers = all(_holds_numbers(f) or f.dtype == pl.Null for f in fields.values())
    if not all_numbers or (_named(fields, _SCORE_FIELDS) and _named(fields, _CLASS_FIELDS[1:3])):
        pair = _class_and_score(fields)
        if pair and not (all_numbers and len(fields) > 2):
            return _by_class(*(side.becomes(pl.concat_list(side.expr)) for side in pair))
    return _of_class_fields(cells, fields) if all_numbers else None


def _of_class_fields(cells: OutputColumn, fields: Mapping[str, OutputColumn]) -> ByClass:
    """A field for each class. A null one is a class that the row does not list."""
    item = _float_type(next(iter(fields.values())).dtype)
    scores = pl.concat_list(field.expr.cast(item, strict=False) for field in fields.values())
    listed = scores.list.eval(pl.element().is_not_null().cast(pl.Int32))
    return ByClass(
        cells.becomes(names_where(listed, list(fields))), cells.becomes(scores.list.drop_nulls())
    )


def names_where(bits: pl.Expr, names: list[str] | tuple[str, ...]) -> pl.Expr:
    """From lists of 0 and 1, as long as `names`, the names at the ones."""
    places = range(1, len(names) + 1)
    name = pl.element().replace_strict(places, names, default=None, return_dtype=pl.String)
    return (bits * pl.lit(list(places), pl.List(pl.Int32))).list.eval(name).list.drop_nulls()


def _of_spark_vector(fields: Mapping[str, OutputColumn]) -> ByPosition | None:
    """Type 1 is dense. Type 0 is sparse: it lists the `indices` that are not 0."""
    values, sparse = _as_floats(fields["values"]), fields["type"].expr.cast(pl.Int8) == 0
    size = pl.when(sparse).then(fields["size"].expr.cast(pl.Int64))
    widths = values.on_first_rows(pl.coalesce(size, values.expr.list.len())).drop_nulls()
    if not widths.max():
        return None
    width = int(widths.mode().sort()[-1])
    indices = pl.when(size == width).then(fields["indices"].expr.cast(pl.List(pl.Int64)))
    filled = spread(indices, values.expr, width)
    return _by_position(values.becomes(pl.when(sparse).then(filled).otherwise(values.expr)))


def spread(positions: pl.Expr, scores: pl.Expr, width: int) -> pl.Expr:
    """Lists with each score at its position, and 0 at the others.

    The list is longer than `width` if a position is repeated, null or out of range.
    """
    every = pl.lit(list(range(width)), pl.List(pl.Int64))
    absent = pl.when(positions.is_not_null()).then(every).list.set_difference(positions)
    order = pl.concat_list(positions, absent).list.eval(pl.element().arg_sort())
    known = scores.list.eval(pl.element().fill_null(float("nan")))
    return known.list.gather(order, null_on_oob=True).list.eval(pl.element().fill_null(0))


def _of_nested_items(lists: OutputColumn) -> ScoreShape | None:
    value, item = lists.expr, lists.item_type
    if isinstance(item, pl.Struct):
        if len(item.fields) == 1 and item.fields[0].dtype.is_nested():
            return _of_nested_items(lists.becomes(value.list.eval(pl.element().struct[0])))
        fields = {
            field.name: lists.becomes(value.list.eval(pl.element().struct[i]))
            for i, field in enumerate(item.fields)
            if not field.dtype.is_nested()
        }
        if pair := _class_and_score(fields):
            return _by_class(*pair)
    elif isinstance(item, pl.List | pl.Array) and not item.inner.is_nested():
        tuples = lists.becomes(value.cast(pl.List(pl.List(item.inner))))
        if shape := _of_tuples(tuples):
            return shape
    lengths = lists.sample.list.len()
    if mostly(lengths == 1):  # a batch of one row
        return recognised(lists.becomes(pl.when(value.list.len() == 1).then(value.list.first())))
    return None


def _of_tuples(lists: OutputColumn) -> ScoreShape | None:
    """[[class, score], ...], [[classes], [scores]] or [[score], ...]."""

    def across(place: int) -> OutputColumn:
        item = pl.element().list.get(place, null_on_oob=True)
        return lists.becomes(lists.expr.list.eval(item))

    def along(place: int) -> OutputColumn:
        return lists.becomes(lists.expr.list.get(place, null_on_oob=True))

    lengths, inner = lists.sample.list.len(), lists.sample.explode().drop_nulls().list.len()
    if (inner == 1).all() and _holds_numbers(along(0)):
        return _by_position(_as_floats(across(0)))
    if (inner == 2).all() and not _has_fractions(across(0)) and _has_fractions(across(1)):
        return _by_class(across(0), across(1))
    if (lengths == 2).all() and not _has_fractions(along(0)):
        return _by_class(along(0), along(1))
    return None


def _has_fractions(cells: OutputColumn) -> bool:
    values = cells.sample.explode() if cells.dtype.is_nested() else cells.sample
    if not (values.dtype.is_float() or values.dtype.is_decimal() or values.dtype == pl.String):
        return False
    numbers = values.cast(pl.Float64, strict=False).fill_nan(None)
    return bool((numbers != numbers.floor()).any())


def holds_scores(cells: OutputColumn) -> bool:
    """Whether a nested column, given as classes, looks like scores."""
    if isinstance(cells.dtype, pl.List) and not cells.item_type.is_nested():
        return _holds_numbers(cells) and _has_fractions(cells)
    return not cells.sample.is_empty() and recognised(cells) is not None


def _score_field(fields: Mapping[str, OutputColumn]) -> str | None:
    """By its name, or else as the only one with fractions."""
    numeric = {name: field for name, field in fields.items() if _holds_numbers(field)}
    fractional = [name for name, field in numeric.items() if _has_fractions(field)]
    return _named(numeric, _SCORE_FIELDS) or (fractional[0] if len(fractional) == 1 else None)


def _class_and_score(
    fields: Mapping[str, OutputColumn],
) -> tuple[OutputColumn, OutputColumn] | None:
    """The field of the class and that of the score: by their names, or else by their values."""
    score = _score_field(fields)
    others = {
        name: field
        for name, field in fields.items()
        if name != score and not (_holds_numbers(field) and _has_fractions(field))
    }
    label = _named(others, _CLASS_FIELDS) or (next(iter(others)) if len(others) == 1 else None)
    return (fields[label], fields[score]) if label and score else None


def _named(fields: Mapping[str, OutputColumn], patterns: tuple[str, ...]) -> str | None:
    found = (name for p in patterns for name in fields if re.search(p, name, re.IGNORECASE))
    return next(found, None)
