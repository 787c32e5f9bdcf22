"""Rows as text and as files, a batch at a time. Their values stay text wherever they go."""

import os
import re
from collections.abc import Callable, Iterator

import polars as pl

from cmgate.errors import CmgateError
from cmgate.expressions.values import within_calendar
from cmgate.reports import View
from cmgate.reports.csv import spreadsheet_changes
from cmgate.reports.escaping import ESCAPES, guard_line_starts, on_one_line
from cmgate.reports.markdown import escaped
from cmgate.reports.outline.blocks import Grid
from cmgate.reports.text.page import Page
from cmgate.reports.text.table import table_lines
from cmgate.reports.wording import shortened
from cmgate.storage.atomic import staged

_BATCH_ROWS = 50_000
_WIDEST_CELL = 40
_UNSAFE_IN_JSON = re.compile(f"[{''.join(c for c in ESCAPES if c > ' ')}]|#(?=#[A-Za-z]*\\[)")


def _batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return (b for b in rows.collect_batches(chunk_size=_BATCH_ROWS, engine="streaming") if b.height)


def _portable(value: pl.Expr, dtype: object) -> pl.Expr:
    """In types that JSON and CSV can hold, at any depth: bytes are hexadecimal."""
    if dtype == pl.Binary:
        return value.bin.encode("hex")
    if isinstance(dtype, pl.Date | pl.Datetime):
        return within_calendar(value, dtype)
    if isinstance(dtype, pl.Map) and not (dtype.key == pl.String and dtype.value.is_numeric()):
        entry = pl.Struct({"key": dtype.key, "value": dtype.value})
        return _portable(value.map.entries(), pl.List(entry))
    if isinstance(dtype, pl.List | pl.Array):
        items = value.arr.to_list() if isinstance(dtype, pl.Array) else value
        return items.list.eval(_portable(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct) and dtype.fields:
        fields = [
            _portable(value.struct[at], own.dtype).alias(own.name)
            for at, own in enumerate(dtype.fields)
        ]
        return pl.when(value.is_not_null()).then(pl.struct(fields))
    return value


def _as_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    value = _portable(value, dtype)
    if dtype.is_nested():
        wrapped = pl.struct(v=value).struct.json_encode()
        inner = wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(value.is_not_null()).then(inner)
    return value.dt.to_string() if dtype.is_temporal() else value.cast(pl.String)


def _converted(
    rows: pl.LazyFrame, convert: Callable[[pl.Expr, pl.DataType], pl.Expr]
) -> pl.LazyFrame:
    schema = rows.collect_schema().items()
    return rows.select(convert(pl.nth(at), t).alias(name) for at, (name, t) in enumerate(schema))


def _inert(texts: pl.Series, one_line: bool) -> pl.Series:
    """Without formulas and control codes. A number stays a number, however it is written."""
    texts = texts.alias("text")  # Polars reads some names as patterns
    distinct = texts.filter(texts.cast(pl.Float64, strict=False).is_null()).unique()
    changes = spreadsheet_changes(distinct)
    texts = texts.replace(changes["old"], changes["new"])
    if not one_line:
        return texts
    return texts.to_frame().select(on_one_line(pl.first())).to_series()


def delimited(rows: pl.LazyFrame, separator: str = ",", one_line: bool = False) -> Iterator[str]:
    """With `one_line`, line breaks in values are escaped, so that lines can be counted."""
    schema = rows.collect_schema()
    header = _inert(pl.Series(schema.names()), one_line).to_frame().transpose()
    yield header.write_csv(include_header=False, separator=separator)
    for batch in _batches(_converted(rows, _as_text)):
        columns = {
            str(at): texts if schema[texts.name].is_numeric() else _inert(texts, one_line)
            for at, texts in enumerate(batch.get_columns())
        }
        yield pl.DataFrame(columns).write_csv(include_header=False, separator=separator)


def lines(rows: pl.LazyFrame) -> Iterator[str]:
    return delimited(rows, one_line=True)


def json_lines(rows: pl.LazyFrame) -> Iterator[str]:
    for batch in _batches(_converted(rows, _portable)):
        yield _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", batch.write_ndjson())


def json_array(rows: pl.LazyFrame) -> Iterator[str]:
    before = "\n"
    yield "["
    for text in json_lines(rows):
        yield before + text.removesuffix("\n").replace("\n", ",\n")
        before = ",\n"
    yield "\n]\n"


def markdown(rows: pl.LazyFrame) -> Iterator[str]:
    def line(cells: tuple[str | None, ...]) -> str:
        return f"| {' | '.join(escaped(cell or '') for cell in cells)} |\n"

    names = tuple(rows.collect_schema())
    yield line(names) + "|" + " :-- |" * len(names) + "\n"
    for batch in _batches(_converted(rows, _as_text)):
        yield "".join(map(line, batch.iter_rows()))


def table(rows: pl.LazyFrame, view: View) -> Iterator[str]:
    """A few rows for a terminal. Columns that do not fit continue below."""

    def short(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if dtype.is_float():
            value = pl.when(value.abs() < 1000).then(value.round_sig_figs(6)).otherwise(value)
        return _as_text(value, dtype).fill_null("")

    frame, page = _converted(rows, short).collect(), Page(view)
    cells = [
        [str(at), *(shortened(cell, _WIDEST_CELL) for cell in row)]
        for at, row in enumerate(frame.iter_rows(), 1)
    ]
    drawn = table_lines(page, Grid(["#", *frame.columns], cells)) if cells else []
    yield guard_line_starts("".join(map(page.painted, drawn)).lstrip("\n"))


def _text(render: Callable[[pl.LazyFrame], Iterator[str]]) -> Callable[[pl.LazyFrame, str], None]:
    def write(rows: pl.LazyFrame, path: str) -> None:
        with open(path, "w", encoding="utf-8", newline="") as file:
            file.writelines(render(rows))

    return write


WRITERS: dict[str, Callable[[pl.LazyFrame, str], object]] = {
    ".csv": _text(delimited),
    ".tsv": _text(lambda rows: delimited(rows, "\t")),
    ".jsonl": _text(json_lines),
    ".ndjson": _text(json_lines),
    ".json": _text(json_array),
    ".md": _text(markdown),
    ".parquet": lambda rows, path: rows.sink_parquet(path),
    ".arrow": lambda rows, path: rows.sink_ipc(path),
}


def ending(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def write(rows: pl.LazyFrame, path: str) -> None:
    with staged(path) as temporary:
        try:
            WRITERS[ending(path)](rows, str(temporary))
        except pl.exceptions.PolarsError as error:
            raise CmgateError(f"Cannot write {path}: {str(error).splitlines()[0]}") from error
