"""What numbers, dates and flags written as text have in common."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from cmgate.expressions.values import is_missing_word

# A column's distinct values, trimmed and not missing: those of the first rows, then of more rows.
Samples = Callable[[], Iterator[pl.Series]]

TRUE_FALSE = {"true": True, "false": False}
FLAG_WORDS = TRUE_FALSE | {"t": True, "f": False, "yes": True, "no": False, "y": True, "n": False}


def left_over(text: pl.Expr, parsed: pl.Expr) -> pl.Expr:
    """The text that a parser could not read. Null elsewhere, which later steps skip cheaply."""
    return pl.when(parsed.is_null()).then(text)


def unreadable(text: pl.Expr, parsed: pl.Expr) -> pl.Expr:
    return ~is_missing_word(left_over(text, parsed))


def parse_flag(text: pl.Expr) -> pl.Expr:
    word = text.str.strip_chars().str.to_lowercase()
    digits = {"1": True, "0": False, "1.0": True, "0.0": False}
    return word.replace_strict(FLAG_WORDS | digits, default=None, return_dtype=pl.Boolean)


def evaluate(sample: pl.Series, parse: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    return sample.to_frame("text").select(parse(pl.col("text"))).to_series()


def mostly(hits: pl.Series) -> bool:
    """Whether at least half of a sample fits. The rest is junk to report, not another type."""
    return 2 * hits.sum() >= hits.len() > 0


def mostly_among(sample: pl.Series, words: Iterable[str]) -> bool:
    return mostly(sample.str.to_lowercase().is_in(list(words)))
