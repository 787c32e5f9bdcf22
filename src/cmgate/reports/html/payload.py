"""Data for the page's script: a frame's columns as JSON, gzipped, in base64."""

import gzip
from base64 import b64encode
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from cmgate.reports.escaping import ESCAPES
from cmgate.reports.wording import number


class Payload(NamedTuple):
    text: str
    rows: int  # the first rows of the frame that it holds


def pack(frame: pl.DataFrame, most_bytes: int) -> Payload:
    """As many of the frame's first rows as fit."""
    while True:
        columns = frame.select(pl.all().implode()).write_ndjson().encode()
        text = b64encode(gzip.compress(columns, compresslevel=4, mtime=0)).decode()
        if len(text) <= most_bytes:
            return Payload(text, frame.height)
        frame = frame.head(int(frame.height * 0.9 * most_bytes / len(text)))


def readable(text: pl.Expr, most: int) -> pl.Expr:
    """Users' text with its control codes spelt out, cut to `most` characters."""
    spelt = text.str.replace_many(ESCAPES)
    too_long = spelt.str.len_chars() > most
    return pl.when(too_long).then(spelt.str.head(most - 1) + "…").otherwise(spelt)


def written(values: pl.Series, write: Callable[[float | None], str] = number) -> pl.Series:
    """A column of numbers as text. Each is written once, and rounding leaves few to write."""
    if values.dtype.is_float():
        value = pl.first()
        rounded = value.round(3)
        # `number` adds digits near 0 and 1, and may break a tie the other way.
        is_safe = ((value - rounded).abs() < 0.000499) & ~rounded.abs().is_in([0.0, 1.0])
        coarse = pl.when(value.abs() >= 1000).then(value.round()).when(is_safe).then(rounded)
        values = values.to_frame().select(coarse.otherwise(value)).to_series()
    distinct = values.drop_nulls().unique()
    texts = pl.Series([write(value) for value in distinct.to_list()], dtype=pl.String)
    return values.replace_strict(distinct, texts, default=write(None), return_dtype=pl.String)
