"""Writing a result as JSON.

Small keys come first, one on each line, and then one line for each segment and each entry of a
check. Those lines are built by Polars, since there may be millions.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from cmgate.result.json_layout import ALIGNED, OF_SEGMENT, SCHEMA_VERSION, SMALL_KEYS

_BATCH_ITEMS = 40_000  # segments, cells and classes that are turned into text at once


def _json(value: pl.Expr) -> pl.Expr:
    return pl.struct(v=value).struct.json_encode().str.slice(len('{"v":')).str.head(-1)


def _members(members: Mapping[str, pl.Expr]) -> pl.Expr:
    """An object from members that are JSON already. Null ones are left out."""
    parts = [f'"{name}":' + text for name, text in members.items()]
    return (
        "{" + pl.concat_str(parts, separator=",", ignore_nulls=True) + "}"
        if parts
        else pl.lit("{}")
    )


def _fields(columns: Iterable[str | pl.Expr]) -> pl.Expr:
    return pl.struct(columns).struct.json_encode()


def _segment_objects(frame: pl.DataFrame) -> pl.Series:
    """`{"country":"NO"}` for each row of a frame with `by` and `values`."""
    pairs = (
        frame.select("by", "values").with_row_index().explode("by", "values", empty_as_null=False)
    )
    member = (_json(pl.col("by")) + ":" + _json(pl.col("values"))).alias("item")
    return _gathered(pairs.select(member, id="index"), frame.height, "{}")


def _gathered(items: pl.DataFrame, segments: int, brackets: str) -> pl.Series:
    """For each segment `id`, its `item`s in brackets."""
    joined = items.group_by("id").agg(pl.col("item").str.join(","))
    every = pl.repeat("", segments, eager=True).to_frame().with_row_index("id")
    text = every.join(joined, on="id", how="left", maintain_order="left")["item"].fill_null("")
    return brackets[0] + text + brackets[1]


def _segment_lines(parts: Mapping[str, Any]) -> pl.Series:
    segments, matrix, per_class = parts["segments"], parts["cells"], parts["per_class"]

    def whole(name: str) -> pl.Expr:
        return pl.lit(parts[name].select(_fields(parts[name].columns)).to_series())

    def known(name: str) -> pl.Expr:
        frame = parts[name]
        members = {
            c: pl.when(pl.col(c).is_not_null()).then(_json(pl.col(c))) for c in frame.columns
        }
        return pl.lit(frame.select(_members(members)).to_series()) if members else pl.lit("{}")

    cells = matrix.select("id", item=_fields(matrix.columns[1:]))
    classes = per_class.select(
        "id", item=_json(pl.col("class")) + ":" + _fields(per_class.columns[2:])
    )
    members = {
        "segment": pl.lit(_segment_objects(segments)),
        **{name: pl.col(name).cast(pl.String) for name in OF_SEGMENT if name in segments},
        "matrix": pl.lit(_gathered(cells, segments.height, "[]")),
        "metrics": whole("metrics"),
        "intervals": known("intervals"),
        "undefined": known("undefined"),
        "per_class": pl.lit(_gathered(classes, segments.height, "{}")),
        **({"baseline": whole("baseline")} if parts["baseline"].width else {}),
        **({"changes": known("changes")} if parts["changes"].width else {}),
    }
    lines: pl.Series = segments.select(_members(members)).to_series()
    return lines


def _check_lines(checks: pl.DataFrame, summary: Sequence[Mapping[str, Any]]) -> pl.Series:
    def of_check(texts: Iterable[Any]) -> pl.Expr:
        return pl.lit(pl.Series([_dumps(text) for text in texts], dtype=pl.String)).gather("check")

    def own(*names: str) -> dict[str, pl.Expr]:
        return {name: _json(pl.col(name)) for name in names}

    changes = of_check(check["kind"] == "change" for check in summary) == "true"
    has_interval = pl.col("low").is_not_null() | pl.col("high").is_not_null()
    members = {
        "name": of_check(check["name"] for check in summary),
        "metric": of_check(check["metric"].partition("@")[0] for check in summary),
        "segment": pl.lit(_segment_objects(checks)),
        **own("class", "value"),
        "baseline_value": pl.when(changes).then(_json(pl.col("baseline_value"))),
        **own("support", "rows"),
        "interval": _json(pl.when(has_interval).then(pl.concat_list("low", "high"))),
        "limit": of_check(check["limit"] for check in summary),
        **own("status", "reason", "check", "shortfall"),
        "ends": pl.when(pl.col("ends").is_not_null()).then(_json(pl.col("ends"))),
        **{
            name: pl.when(pl.col("command").is_not_null()).then(text)
            for name, text in own("errors", "command").items()
        },
    }
    return checks.select(_members(members)).to_series()


def _dumps(value: object) -> str:
    return json.dumps(value, allow_nan=False)


def _segment_batches(parts: Mapping[str, Any]) -> Iterator[pl.Series]:
    """The lines of a few segments at a time, so that memory does not grow with their number."""
    segments = parts["segments"].height
    items = segments + parts["cells"].height + parts["per_class"].height
    step = max(_BATCH_ITEMS * segments // max(items, 1), 1)
    for start in range(0, segments, step):
        batch = {name: parts[name].slice(start, step) for name in ("segments", *ALIGNED)}
        for name in ("cells", "per_class"):
            first, end = parts[name]["id"].search_sorted(pl.Series([start, start + step]))
            batch[name] = parts[name][first:end].with_columns(pl.col("id") - start)
        yield _segment_lines(batch)


def pieces(parts: Mapping[str, Any]) -> Iterator[str]:
    """The document, in pieces that split no value. `parts` are the fields of a result."""
    checks, fairness = (parts[name].iter_slices(_BATCH_ITEMS) for name in ("checks", "fairness"))
    long = {
        "segments": _segment_batches(parts),
        "checks": (_check_lines(batch, parts["summary"]) for batch in checks),
        "fairness": (batch.select(_fields(batch.columns)).to_series() for batch in fairness),
    }
    members = [
        f'"schema_version": {SCHEMA_VERSION}',
        *(f'"{key}": {_dumps(parts[key])}' for key in SMALL_KEYS),
    ]
    yield "{\n" + ",\n".join(members)
    for key, batches in long.items():
        yield f',\n"{key}": ['
        any_lines = False
        for lines in batches:
            yield (",\n" if any_lines else "\n") + lines.str.join(",\n").item()
            any_lines = True
        yield "\n]" if any_lines else "]"
    yield "\n}\n"
