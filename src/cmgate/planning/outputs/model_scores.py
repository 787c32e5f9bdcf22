"""Reading `columns.score`, in any of its shapes, into the inner form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from cmgate.errors import ConfigError, DataError, listing
from cmgate.expressions.rules import Rule, Value
from cmgate.expressions.spelling import mostly
from cmgate.expressions.values import class_names, natural_order
from cmgate.gate.model import Gate
from cmgate.planning.outputs.cells import CellReader, OutputColumn
from cmgate.planning.outputs.lists import position_names
from cmgate.planning.outputs.naming import Naming
from cmgate.planning.outputs.score_shapes import (
    ByClass,
    ByPosition,
    score_shape,
    side_by_side,
    spread,
)
from cmgate.planning.outputs.scores import Scores
from cmgate.planning.plan import MAX_CLASSES, columns_of

_WHOLE = 1e-4  # probabilities whose sum is this near 1 leave nothing for the classes not listed


@dataclass(frozen=True, eq=False)
class StoredScores:
    """What a model's score columns say, before `logits`, `cutoff` and `prediction` have theirs."""

    scores: Scores
    rules: tuple[Rule, ...]
    spellings: tuple[str, ...] = ()  # of the classes of `scores`, before renaming
    listed: ByClass | None = None  # if each row names its classes
    partial: bool = False  # rows list only some of the classes
    of_best: bool = False  # the one score is that of the best class listed
    is_ranking: bool = False  # its classes are those in the column of predictions


def read_scores(
    gate: Gate, reader: CellReader, naming: Naming, ranking: OutputColumn | None = None
) -> StoredScores | None:
    """`ranking` is the model's column of predictions, if that holds lists."""
    named = gate.columns.score
    if named is None:
        return None
    if isinstance(named, dict):
        return _of_columns(named, reader, naming)
    cells = reader.scores(named)
    if not cells.dtype.is_nested():
        number = _number(reader, named)
        return StoredScores(_one(named, number.expr, number.dtype), number.rules)
    if ranking:
        first = reader.first_rows(columns_of([ranking.expr, cells.expr]), cells.expr.is_not_null())
        if beside := side_by_side(ranking, cells, first):
            return replace(_of_listed(replace(cells, first=first), beside, naming), is_ranking=True)
    shape = score_shape(cells, reader.table)
    if isinstance(shape, ByPosition):
        return _of_vector(cells, shape, naming, reader.table)
    return _of_listed(cells, shape, naming)


def _number(reader: CellReader, name: str) -> Value:
    number = reader.columns.number(reader.stored_name(name))
    if number.dtype in (pl.Float32, pl.Float64):
        return number
    return Value(number.expr.cast(pl.Float64), pl.Float64(), number.rules)


def _one(column: str, score: pl.Expr, dtype: pl.DataType) -> Scores:
    return Scores(column, score.fill_nan(None), dtype)


def _of_columns(by_class: Mapping[str, str], reader: CellReader, naming: Naming) -> StoredScores:
    names = list(by_class.values())
    numbers = [_number(reader, name) for name in names]
    dtype = pl.Float32() if all(n.dtype == pl.Float32 for n in numbers) else pl.Float64()
    parts = [n.expr if n.dtype == dtype else n.expr.cast(dtype) for n in numbers]
    column = ", ".join(names) if len(names) <= 4 else f"{names[0]} to {names[-1]}"
    spellings = tuple(map(str, class_names(by_class)))
    if spellings == tuple(map(str, range(len(names)))) and not set(spellings) & set(naming.listed):
        spellings = naming.positions(len(names)) or spellings  # p_0, p_1... are a vector too
    classes = naming.renamed(spellings)
    if len(set(classes)) < len(classes):
        raise ConfigError(f"Two of the score columns {listing(names)} are of one class. Keep one.")
    scores = Scores(column, pl.concat_arr(parts), dtype, classes, parts)
    return StoredScores(scores, tuple(rule for n in numbers for rule in n.rules), spellings)


def _of_vector(cells: OutputColumn, vector: ByPosition, naming: Naming, table: str) -> StoredScores:
    if vector.width > MAX_CLASSES:
        raise DataError(
            f"{table}: column {cells.column!r} has {vector.width:,} scores in a row. The limit is"
            f" {MAX_CLASSES:,} classes."
        )
    if vector.width == 1:  # one output unit
        return StoredScores(_one(cells.column, vector.array.arr.first(), vector.dtype), cells.rules)
    spellings = position_names(naming, vector.width, cells.column, table)
    classes = naming.renamed(spellings)
    if len(set(classes)) < len(classes):
        raise ConfigError(
            f"`class_names` gives two positions of {cells.column!r} one class. Give each its own."
        )
    scores = Scores(cells.column, vector.array, vector.dtype, classes)
    return StoredScores(scores, cells.rules, spellings)


def _of_listed(cells: OutputColumn, listed: ByClass, naming: Naming) -> StoredScores:
    """A vector, if the rows give every class a score. Else just the best score of each row."""
    stored = listed.classes.sample.explode().drop_nulls().unique()
    seen = pl.DataFrame({"stored": stored.cast(pl.String), "name": naming.names(stored)})
    seen = seen.drop_nulls().sort(natural_order(pl.col("name")), nulls_last=True)
    classes = tuple(seen["name"].unique(maintain_order=True))
    if set(classes) < set(naming.listed):
        classes = naming.listed
    scores, dtype, width = listed.scores.expr, listed.scores.item_type, len(classes)

    complete, whole = scores.list.len() == width, (scores.list.sum() - 1).abs() < _WHOLE
    are_complete, are_whole = (cells.on_first_rows(e).drop_nulls() for e in (complete, whole))
    partial = width < 2 or not are_complete.all()
    if width < 2 or not (mostly(are_complete) or (are_complete | are_whole).all()):
        best = _one(cells.column, scores.list.max(), dtype)
        return StoredScores(best, cells.rules, (), listed, partial, of_best=True)

    places = {name: place for place, name in enumerate(classes)}
    places |= {value: places[name] for value, name in seen.iter_rows()}
    place = pl.element().cast(pl.String).replace_strict(places, default=None, return_dtype=pl.Int64)
    positions = pl.when(complete | whole).then(listed.classes.expr.list.eval(place))
    filled = spread(positions, scores, width)
    array = pl.when(filled.list.len() == width).then(filled).list.to_array(width)
    vector = Scores(cells.column, array, dtype, classes)
    return StoredScores(vector, cells.rules, classes, listed, partial)


def as_probabilities(stored: StoredScores, table: str, *, multilabel: bool) -> StoredScores:
    """For `logits`: softmax, or the logistic function where each score stands alone."""
    scores = stored.scores
    if stored.of_best:
        raise DataError(
            f"{table}: `logits` needs a score for every class, but column {scores.column!r} lists"
            " only some. Leave `logits` out."
        )
    alone = multilabel or not scores.classes
    return replace(stored, scores=scores.logistic() if alone else scores.softmax())


def best_first(listed: ByClass) -> OutputColumn:
    """Each row's classes by falling score; tied ones as they are listed. Null if one lacks it."""
    scores = listed.scores.expr
    known = scores.list.eval(pl.element().is_not_nan().fill_null(False)).list.all()
    order = scores.list.eval(pl.element().rank("ordinal", descending=True).arg_sort())
    return listed.classes.becomes(pl.when(known).then(listed.classes.expr.list.gather(order)))


def best(listed: ByClass) -> OutputColumn:
    """The first of `best_first`, without the sorting."""
    scores = listed.scores.expr
    known = scores.list.eval(pl.element().is_not_nan().fill_null(False)).list.all()
    place = pl.when(known).then(scores.list.arg_max())
    return listed.classes.becomes(listed.classes.expr.list.get(place, null_on_oob=True))
