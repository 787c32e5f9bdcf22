"""A result as JSON, and back.

Small keys come first, one on each line, and then one line for each segment and each entry of a
check. Those lines are built by Polars, since there may be millions.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import polars as pl

from cmgate.errors import DataError
from cmgate.result.frames import CHECKS, FAIRNESS, MATRIX, PER_CLASS, SEGMENTS, segment_columns

SCHEMA_VERSION = 1
_ADDED = ["segment_cutoffs"]  # lists that the first release did not write
_SMALL = [
    "name",
    "status",
    "error",
    "warnings",
    "run",
    "rows",
    "classes",
    "positive",
    "junk",
    "summary",
    "waivers",
    "cutoffs",
    "search",
    "findings",
    "curves",
    *_ADDED,
]
_OF_SEGMENT = ("rows", "support", "missing_label", "invalid_prediction")
_OF_WEIGHTS = ("weight", "max_weight")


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
    segments, matrix, per_class = parts["segments"], parts["matrix"], parts["per_class"]
    if segments.is_empty():
        return pl.Series(dtype=pl.String)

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
        **{name: pl.col(name).cast(pl.String) for name in (*_OF_SEGMENT, *_OF_WEIGHTS)},
        "matrix": pl.lit(_gathered(cells, segments.height, "[]")),
        "metrics": whole("metrics"),
        "intervals": known("intervals"),
        "undefined": known("undefined"),
        "per_class": pl.lit(_gathered(classes, segments.height, "{}")),
        **({"baseline": whole("baseline")} if parts["baseline"].width else {}),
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
        **{
            name: pl.when(pl.col("command").is_not_null()).then(text)
            for name, text in own("errors", "command").items()
        },
    }
    return checks.select(_members(members)).to_series()


def _dumps(value: object) -> str:
    return json.dumps(value, allow_nan=False)


def encode(parts: Mapping[str, Any]) -> str:
    """`parts` are the fields of a result."""
    fairness = parts["fairness"]
    long = {
        "segments": _segment_lines(parts),
        "checks": _check_lines(parts["checks"], parts["summary"]),
        "fairness": fairness.select(_fields(fairness.columns)).to_series(),
    }
    members = [
        f'"schema_version": {SCHEMA_VERSION}',
        *(f'"{key}": {_dumps(parts[key])}' for key in _SMALL),
    ]
    pieces = ["{\n", ",\n".join(members)]  # joined once, as they may run to gigabytes
    for key, lines in long.items():
        body = ["\n", lines.str.join(",\n").item(), "\n"] if len(lines) else []
        pieces += [f',\n"{key}": [', *body, "]"]
    return "".join([*pieces, "\n}\n"])


def decode(text: str | bytes, source: str) -> dict[str, Any]:
    """The fields of a result."""
    try:
        document = json.loads(text)
        version = document["schema_version"]
        if version > SCHEMA_VERSION:
            raise DataError(
                f"{source} is of format {version}, from a later cmgate. Upgrade cmgate to read it."
            )
        document = {key: [] for key in _ADDED} | document
        parts = {key: document[key] for key in _SMALL}
        if parts["status"] not in ("pass", "warn", "fail", "error"):
            raise ValueError(f"its status is {parts['status']!r}")
        return parts | _frames(document)
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = (
            f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise DataError(
            f"{source} is not a whole cmgate result: {cause}. Save one with `--out FILE.json`."
        ) from None


def _named(items: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """`by`, `values` and `label`, from the `segment` of each item."""
    frames = [pl.DataFrame(schema={name: SEGMENTS[name] for name in ("by", "values", "label")})]
    for by, group in groupby((item["segment"] for item in items), lambda s: [*s.keys()]):
        named = list(group)
        values = [pl.lit(pl.Series([each[name] for each in named], dtype=pl.String)) for name in by]
        rows = pl.int_range(len(named), eager=True).to_frame("row")
        frames.append(rows.with_columns(**segment_columns(by, values)).drop("row"))
    return pl.concat(frames)


def _table(
    rows: Sequence[Mapping[str, Any]], schema: Mapping[str, Any] | None = None
) -> pl.DataFrame:
    """A column for each key of any row, after those of `schema`."""
    names = dict.fromkeys([*(schema or ()), *(key for row in rows for key in row)])
    columns = [
        pl.Series(name, [row.get(name) for row in rows], (schema or {}).get(name), strict=False)
        for name in names
    ]
    return pl.DataFrame(
        column.cast(pl.Float64) if column.dtype == pl.Null else column for column in columns
    )


def _frames(document: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    segments, checks = document["segments"], document["checks"]
    own = {name: SEGMENTS[name] for name in (*_OF_SEGMENT, *_OF_WEIGHTS)}
    entries = [
        check | dict(zip(("low", "high"), check["interval"] or (None, None), strict=True))
        for check in checks
    ]
    cells = [{"id": i} | cell for i, segment in enumerate(segments) for cell in segment["matrix"]]
    classes = [
        {"id": i, "class": name} | metrics
        for i, segment in enumerate(segments)
        for name, metrics in segment["per_class"].items()
    ]
    described = pl.DataFrame(
        {name: [segment.get(name) for segment in segments] for name in own}, own
    )
    of_entry = {
        name: dtype for name, dtype in CHECKS.items() if name not in ("by", "values", "label")
    }
    judged = pl.DataFrame(
        {name: [entry.get(name) for entry in entries] for name in of_entry}, of_entry
    )
    return {
        "segments": _named(segments).hstack(described).with_row_index("id"),
        **{
            key: _table([s.get(key, {}) for s in segments])
            for key in ("metrics", "intervals", "undefined", "baseline")
        },
        "matrix": _table(cells, MATRIX),
        "per_class": _table(classes, PER_CLASS),
        "fairness": _table(document["fairness"], FAIRNESS),
        "checks": _named(checks).hstack(judged).select(CHECKS.names()),
    }
