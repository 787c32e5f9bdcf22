"""Lists of labels and predictions: telling tags from indicators and sequences, and reading each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from cmgate.errors import DataError, listing, quoted
from cmgate.expressions.values import is_text
from cmgate.planning.outputs.cells import OutputColumn
from cmgate.planning.outputs.naming import Naming
from cmgate.planning.outputs.score_shapes import names_where

ListKind = Literal["tags", "indicators", "sequence"]

_BITS = {"0": 0, "0.": 0, "0.0": 0, "false": 0, "1": 1, "1.": 1, "1.0": 1, "true": 1}


def bits(lists: OutputColumn) -> pl.Expr:
    """Each item as 0 or 1; null if it is neither."""
    item = pl.element()
    if is_text(lists.item_type):
        word = item.cast(pl.String).str.strip_chars().str.to_lowercase()
        bit = word.replace_strict(_BITS, default=None, return_dtype=pl.Int32)
    elif lists.item_type.is_numeric() or lists.item_type == pl.Boolean:
        number = item.cast(pl.Float64)
        bit = pl.when((number == 0) | (number == 1)).then(number).cast(pl.Int32)
    else:
        bit = pl.when(item.is_null() & item.is_not_null()).then(0)
    return lists.expr.list.eval(bit)


@dataclass(frozen=True)
class ListSurvey:
    """What the lists of some columns are like. Each count is of rows."""

    not_binary: int  # with an item other than 0 and 1
    not_one_hot: int  # with a list that has no 1, or several
    repeating: int  # with a list that repeats an item
    unequal: int  # whose lists differ in length
    flags: int  # with a list of two or more items, all 0 or 1
    rows: int  # with a list that is not empty
    longest: int | None
    shortest: int | None

    @staticmethod
    def counts(columns: Sequence[OutputColumn]) -> dict[str, pl.Expr]:
        """Row expressions for the fields that add up."""
        odd = [
            bits(c).list.drop_nulls().list.len() < c.expr.list.drop_nulls().list.len()
            for c in columns
        ]
        lengths = [c.expr.list.len() for c in columns]
        repeats = [c.expr.list.n_unique() < c.expr.list.len() for c in columns]
        return {
            "not_binary": pl.any_horizontal(odd),
            "not_one_hot": pl.any_horizontal(bits(c).list.sum() != 1 for c in columns),
            "repeating": pl.any_horizontal(repeats),
            "unequal": pl.min_horizontal(lengths) != pl.max_horizontal(lengths),
            "flags": pl.any_horizontal(~o & (n > 1) for o, n in zip(odd, lengths, strict=True)),
            "rows": pl.any_horizontal(length > 0 for length in lengths),
        }

    @property
    def are_indicators(self) -> bool:
        return not self.not_binary and self.longest == self.shortest and bool(self.longest)

    @property
    def are_doubtful(self) -> bool:
        """Tags do not repeat, and a model does not always give as many as the label has."""
        return 2 * self.flags > self.rows or self.repeating > self.unequal

    @property
    def are_plainly_tags(self) -> bool:
        """Whether the first rows suffice to say so."""
        return self.unequal > 0 and self.not_binary > 0 and not self.are_doubtful

    def kind(self, columns: Sequence[OutputColumn], table: str) -> ListKind:
        if self.are_indicators:
            return "indicators"
        if self.are_doubtful:
            raise DataError(
                f"{table}: the lists in {listing(c.column for c in columns)} repeat items, or are"
                " mostly zeros and ones, so they may not be sets of tags. Say what they are with"
                " `lists` (--lists): `sequence` for a class at each position, `indicators` for a 0"
                " or 1 for each class, or `tags`."
            )
        return "tags"


def usual_length(lists: OutputColumn) -> int:
    lengths = lists.sample.list.len()
    return int(lengths.mode().sort()[-1]) if lengths.len() else 0


def from_indicators(
    lists: OutputColumn, width: int, naming: Naming, table: str, *, one_hot: bool, lenient: bool
) -> OutputColumn:
    """The classes at the ones: a list of tags, or for `one_hot` one class.

    With `lenient`, a list that does not fit is an invalid prediction, and breaks no rule.
    """
    flags = bits(lists)
    fits = (lists.expr.list.len() == width) & (flags.list.drop_nulls().list.len() == width)
    problem = f"whose list is not {width} zeros and ones"
    classes: pl.Expr
    if width == 1:  # one output unit, whose value is the class
        classes = pl.when(fits).then(flags.list.first())
    else:
        names = position_names(naming, width, lists.column, table)
        if one_hot:
            fits, problem = fits & (flags.list.sum() == 1), f"{problem} with a single 1"
            place = pl.when(fits).then(flags.list.arg_max())
            classes = place.replace_strict(range(width), names, return_dtype=pl.String)
        else:
            classes = names_where(pl.when(fits).then(flags), names)
    rule = lists.rule(~fits, problem, "Fix those rows, or say what the lists are with `lists`.")
    return lists.becomes(classes, *([] if lenient else [rule]))


def position_names(naming: Naming, width: int, column: str, table: str) -> tuple[str, ...]:
    if (names := naming.positions(width)) is None:
        raise DataError(
            f"{table}: column {quoted(column)} has {width} values in a row, but `classes` lists"
            f" {len(naming.listed)}. List one class for each position, in the model's order."
        )
    return names


def only_item(lists: OutputColumn) -> OutputColumn:
    """Labels in lists of one."""
    fix = "Give each row one label, or give the predictions as lists of tags too."
    rule = lists.rule(lists.expr.list.len() > 1, "with several labels", fix)
    return lists.becomes(lists.expr.list.first(), rule)
