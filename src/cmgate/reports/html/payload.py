"""Data for the page's script: a frame's columns as JSON, gzipped, in base64."""

import gzip
from base64 import b64encode
from typing import NamedTuple

import polars as pl

from cmgate.reports.escaping import ESCAPES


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
