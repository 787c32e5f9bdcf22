"""The `cmgate rows` command that repeats a run of `check`, and picks one entry of it."""

import csv
import io
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import polars as pl

from cmgate.dataset.source import Source
from cmgate.errors import iso_time
from cmgate.explain.words import shell_word, spelt, spelt_segment
from cmgate.gate.load import SETTINGS
from cmgate.gate.model import Gate
from cmgate.storage.location import Location
from cmgate.storage.redaction import redact
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.selection import value_in

_CHANGE_NO_ROW = ("by", "engine", "master", "schema", "metrics")
_WITHOUT_FLAG = ("costs", "confidence", "window", "expect", "table")


class _Unrepeatable(Exception):
    """No command line says what the run was given."""


def repeating(
    source: Source, data: object, settings: Mapping[str, Any], as_of_given: bool
) -> str | None:
    """The start of the command, from the run's arguments. None if no command could repeat it."""
    gate = source.gate
    if gate.estimate_from:  # no row is known to be wrong
        return None
    given = data if isinstance(data, list | tuple) else [] if data is None else [data]
    tables = (table.path or () for table in (gate.label_table, gate.baseline) if table)
    try:
        for path in (*(given or gate.data or ()), *(path for paths in tables for path in paths)):
            _path(path)
        words = ["cmgate", "rows", "--config", _path(gate.file), *map(_path, given)]
        for name, value in settings.items():
            if value is not None and name not in _CHANGE_NO_ROW:
                words += _flags(name, value, gate)
    except _Unrepeatable:
        return None
    if as_of_given or _reads_clock(gate):
        words += ["--as-of", iso_time(source.as_of)]
    # With its credentials the command would leak them, and without them it would not run.
    if any(redact(word) != word or word != _encodable(word) for word in words):
        return None
    return shlex.join(words)


def of_entries(start: str, limit: Limit, one_of_several: bool) -> pl.Expr:
    """The whole command, for entries with their `class` and their segment's `values`."""
    words = [pl.lit(f"{start} --check"), shell_word(spelt(pl.lit(limit.name)))]
    if one_of_several:
        words.append(pl.lit(f"--kind {limit.kind}"))
    for column in limit.check.slicing:
        value = value_in(limit.check.slicing, column)
        words.append("--segment " + shell_word(spelt_segment(column, value)))
    if limit.check.per_class:
        words.append("--class " + shell_word(spelt(pl.col("class"))))
    return pl.concat_str(words, separator=" ")


def _encodable(word: str) -> str:
    return word.encode(errors="replace").decode()


def _path(path: object) -> str:
    """A path that can be read a second time, which a frame, a pipe or standard input cannot."""
    if not isinstance(path, str | os.PathLike):
        raise _Unrepeatable
    location = Location(path)
    if not location.is_repeatable:
        raise _Unrepeatable
    return f"./{location.given}" if location.given.startswith("-") else location.given


def _flags(name: str, given: Any, gate: Gate) -> Iterator[str]:
    if name in _WITHOUT_FLAG:
        raise _Unrepeatable
    if name == "logits":
        yield from ["--logits"] * bool(given)
        return
    if isinstance(given, Mapping) and name.endswith("cutoff"):
        raise _Unrepeatable
    flag = "--bin" if name == "bins" else "--" + name.replace("_", "-")
    # The gate holds the value in one form, however it was given; but there, filters are combined.
    value: Any = given if name.endswith("where") else reduce(getattr, SETTINGS[name], gate)
    if name in ("baseline", "label_table", "baseline_history"):
        texts = [_path(given)]
    elif name == "derive":
        texts = [_pair(key, value[key]) for key in given]
    elif name == "bins":
        texts = [_pair(key, _cut(value[key])) for key in given]
    elif isinstance(value, dict):
        texts = [_listed(_pair(*item) for item in value.items())]
    else:
        texts = [_listed(value) if isinstance(value, list) else str(value)]
    for text in texts:
        yield from (flag, text)


def _pair(name: str, value: str) -> str:
    if "=" in name:
        raise _Unrepeatable
    return f"{name}={value}"


def _cut(cut: str | Sequence[float]) -> str:
    return cut if isinstance(cut, str) else ",".join(repr(e).removesuffix(".0") for e in cut)


def _listed(items: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(items)
    return line.getvalue().removesuffix("\r\n")


def _reads_clock(gate: Gate) -> bool:
    fresh = any(expectation.newer_than for expectation in gate.expect.values())
    return bool(gate.window or fresh or gate.reads_clock)
