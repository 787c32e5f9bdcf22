"""Reading a result from JSON. Polars parses its long lists, by column."""

import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from cmgate.errors import DataError
from cmgate.result.frames import CHECKS, FAIRNESS, MATRIX, PER_CLASS, SEGMENTS, label_of_segment
from cmgate.result.json_layout import (
    LATER_KEYS,
    LONG_KEYS,
    OF_SEGMENT,
    SCHEMA_VERSION,
    SMALL_KEYS,
)

_BATCH_BYTES = 1 << 24
_SEGMENT = pl.Map(pl.String, pl.String)
_INTERVAL = pl.List(pl.Float64)
_SPARSE = {"intervals": _INTERVAL, "undefined": pl.String(), "changes": _INTERVAL}
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    pl.exceptions.PolarsError,
)
_NAMING = {
    "by": pl.col("segment").map.keys(),
    "values": pl.col("segment").map.values(),
    "label": label_of_segment(pl.col("segment").map.entries()),
}


def decode(text: str | bytes, source: str) -> dict[str, Any]:
    """The fields of a result."""
    try:
        content = text.encode() if isinstance(text, str) else text
        small, long = _as_written(content) or _in_any_layout(content)
        version = small["schema_version"]
        if version > SCHEMA_VERSION:
            raise DataError(
                f"{source} is of format {version}, from a later cmgate. Upgrade cmgate to read it."
            )
        small = {key: [] for key in LATER_KEYS} | small
        parts = {key: small[key] for key in SMALL_KEYS}
        if parts["status"] not in ("pass", "warn", "fail", "error"):
            raise ValueError(f"its status is {parts['status']!r}")
        return parts | {
            **_segments(long["segments"], parts["run"].get("estimated", False)),
            "checks": _checks(long["checks"]),
            "fairness": pl.concat(_batches(long["fairness"], FAIRNESS)),
        }
    except _DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise DataError(
            f"{source} is not a whole cmgate result: {cause.splitlines()[0][:200]}."
            " Save one with `--out FILE.json`."
        ) from None


class _Lines:
    """The items of a long list, one on each line of `content[start:end]`."""

    def __init__(self, content: bytes, start: int = 0, end: int | None = None) -> None:
        self._content, self._start = content, start
        self._end = len(content) if end is None else end

    def _line_end(self, after: int) -> int:
        found = self._content.find(b"\n", after, self._end)
        return self._end if found < 0 else found

    def first(self) -> dict[str, Any] | None:
        line = self._content[self._start : self._line_end(self._start)]
        return json.loads(line.removesuffix(b",")) if line else None

    def batches(self) -> Iterator[bytes]:
        start = self._start
        while start < self._end:
            end = self._line_end(start + _BATCH_BYTES)
            yield self._content[start:end].replace(b",\n", b"\n").removesuffix(b",")
            start = end + 1


def _as_written(content: bytes) -> tuple[dict[str, Any], dict[str, _Lines]] | None:
    """The small keys and the long lists, if the lines are still those that cmgate wrote."""
    openings = [f',\n"{key}": ['.encode() for key in LONG_KEYS]
    starts = [content.find(openings[0]), *(content.rfind(each) for each in openings[1:])]
    if min(starts) < 0 or starts != sorted(starts) or not content.endswith(b"]\n}\n"):
        return None
    ends = [*starts[1:], len(content) - len(b"\n}\n")]
    long = {}
    for key, opening, start, end in zip(LONG_KEYS, openings, starts, ends, strict=True):
        first = start + len(opening) + 1
        if first < end and not content.startswith(b'{"', first):
            return None
        long[key] = _Lines(content, first, max(end - len(b"\n]"), first))
    return json.loads(content[: starts[0]] + b"}"), long


def _in_any_layout(content: bytes) -> tuple[dict[str, Any], dict[str, _Lines]]:
    """For a result that another tool, such as jq, has written again."""
    document = json.loads(content)
    lists = (key for key in LONG_KEYS if key in document)
    return document, {k: _Lines("\n".join(map(json.dumps, document[k])).encode()) for k in lists}


def _batches(lines: _Lines, schema: Mapping[str, Any]) -> Iterator[pl.DataFrame]:
    yield pl.DataFrame(schema=schema)
    for batch in lines.batches():
        yield pl.read_ndjson(io.BytesIO(batch), schema=dict(schema))


def _numbers(example: Mapping[str, object], fractions: bool) -> pl.Struct:
    """The type of an object like this one. A tool may have written 1.0 as 1, so names decide."""
    whole = {"rows", "support", "fixed", "broken", *(() if fractions else ("tp", "fp", "fn", "tn"))}
    counts = {name for name in whole if isinstance(example.get(name), int)}
    return pl.Struct({name: pl.Int64 if name in counts else pl.Float64 for name in example})


def _segments(lines: _Lines, estimated: bool) -> dict[str, pl.DataFrame]:
    """Overall comes first and has every metric, so it tells the types of the rest."""
    overall = lines.first()
    if overall is None:
        return {}
    weighted = "weight" in overall
    fractions = weighted or estimated  # whether tp, fp, fn and tn may be
    dense = {k: _numbers(overall[k], fractions) for k in ("metrics", "baseline") if overall.get(k)}
    cell: dict[str, Any] = {
        **MATRIX,
        **({"count": pl.Float64} if estimated else {}),
        **({"weight": pl.Float64} if weighted or _has_weights(overall) else {}),
    }
    of_class = _numbers(next(iter(overall["per_class"].values()), {}), fractions)
    schema = {
        "segment": _SEGMENT,
        **{name: SEGMENTS[name] for name in OF_SEGMENT},
        **dense,
        **{key: pl.Map(pl.String, value) for key, value in _SPARSE.items()},
        "matrix": pl.List(pl.Struct({k: t for k, t in cell.items() if k != "id"})),
        **({"per_class": pl.Map(pl.String, of_class)} if of_class.fields else {}),
    }
    frame = pl.concat(_batches(lines, schema)).with_row_index("id")
    if any(frame[key].has_nulls() for key in ("segment", "rows", "matrix", *dense)):
        raise ValueError("a segment lacks its name, its rows or its metrics")

    per_class = pl.DataFrame(schema=PER_CLASS)
    if of_class.fields:
        entries = _flat(frame.select("id", pl.col("per_class").map.entries()))
        per_class = entries.rename({"key": "class"}).unnest("value")
    return {
        "segments": frame.with_columns(**_NAMING).select(SEGMENTS.names()),
        **{key: frame[key].struct.unnest() for key in dense},
        **{key: _by_key(frame[key], list(overall["metrics"])) for key in _SPARSE},
        "cells": _flat(frame.select("id", "matrix")),
        "per_class": per_class,
    }


def _has_weights(segment: Mapping[str, Any]) -> bool:
    return any("weight" in cell for cell in segment["matrix"])


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """`id` and a list of structs, as a row for each struct."""
    name = frame.columns[1]
    return frame.explode(name, empty_as_null=False, keep_nulls=False).unnest(name)


def _by_key(maps: pl.Series, order: list[str]) -> pl.DataFrame:
    """A column for each key that any of the maps has."""
    found = set(maps.map.keys().explode(empty_as_null=False, keep_nulls=False).unique())
    return pl.DataFrame([maps.map.get(key).alias(key) for key in order if key in found])


def _checks(lines: _Lines) -> pl.DataFrame:
    own = {k: dtype for k, dtype in CHECKS.items() if k not in (*_NAMING, "low", "high")}
    frame = pl.concat(_batches(lines, {"segment": _SEGMENT, "interval": _INTERVAL, **own}))
    if any(frame[key].has_nulls() for key in ("segment", "check", "status")):
        raise ValueError("an entry of a check lacks its segment or its status")
    interval = pl.col("interval").list
    named = frame.with_columns(**_NAMING, low=interval.first(), high=interval.last())
    return named.select(CHECKS.names())
