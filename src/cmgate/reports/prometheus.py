"""Gauges for the textfile collector of Prometheus's node exporter."""

from collections.abc import Iterator
from datetime import datetime
from typing import get_args

import polars as pl

from cmgate.reports import View, selection
from cmgate.reports.entries import checks, entries, literal, numbered, segments
from cmgate.reports.escaping import replaced, without_control_codes
from cmgate.reports.wording import has_verdict, segment_words
from cmgate.result.run_result import STATUS_ORDER, RunResult, Status

_QUOTING = {"\\": "\\\\", '"': '\\"', "\n": "\\n"}

# A gauge's name and help, and its samples: a text column for each label, and `value`.
_Family = tuple[str, str, pl.DataFrame]


def render(result: RunResult, view: View) -> str:
    families = [*_of_run(result), *_of_checks(result), *_of_segments(result)]
    return "".join(_family(_identity(result), *family) for family in families)


def _identity(result: RunResult) -> dict[str, str]:
    """The labels of every series. The node exporter keeps only one of two series that are alike."""
    run = result.run
    labels = {"gate": result.name or "cmgate"}
    if not run.get("named", result.name is not None):
        source = run.get("config_path") or run.get("config") or ",".join(run.get("inputs", [])[:1])
        labels["source"] = source
    if run.get("command") in ("audit", "discover"):
        labels["command"] = run["command"]
    if run.get("estimated"):
        labels["estimated"] = "true"
    return {key: text for key, text in labels.items() if text}


def _family(identity: dict[str, str], name: str, meaning: str, samples: pl.DataFrame) -> str:
    """An undefined value has no sample, and a label that is null is left out."""
    labels = [label for label in samples.columns if label != "value"]
    samples = samples.drop_nulls("value")
    if samples.is_empty():
        return ""
    samples = samples.with_columns(
        literal(text).alias(key) for key, text in identity.items()
    ).with_columns(
        replaced(without_control_codes(pl.col(*identity, *labels).cast(pl.String)), _QUOTING)
    )
    if labels:
        samples = numbered(samples, labels[-1], *labels[:-1])
    pairs = (pl.format(f'{label}="{{}}"', label) for label in (*identity, *labels))
    line = pl.concat_str(
        pl.lit(f"cmgate_{name}{{"),
        pl.concat_str(pairs, separator=",", ignore_nulls=True),
        pl.lit("} "),
        pl.col("value").cast(pl.Float64).cast(pl.String).str.strip_suffix(".0"),
        pl.lit("\n"),
    )
    lines = samples.select(line.str.join("")).item()
    return f"# HELP cmgate_{name} {meaning}\n# TYPE cmgate_{name} gauge\n{lines}"


def _one(value: float | None, **labels: str | None) -> pl.DataFrame:
    return pl.select(
        *(literal(text).alias(key) for key, text in labels.items()), value=pl.lit(value)
    )


def _of_run(result: RunResult) -> Iterator[_Family]:
    run = result.run
    statuses = pl.DataFrame({"status": get_args(Status)}).with_columns(
        value=pl.col("status") == result.status
    )
    as_of = datetime.fromisoformat(run["as_of"]).timestamp() if "as_of" in run else None
    kinds = {"kind": pl.String, "value": pl.Float64}
    rows = pl.DataFrame([*(result.rows or {}).items()], schema=kinds, orient="row")
    waivers = pl.DataFrame(
        [
            (
                w["check"],
                w["segment"] and segment_words(w["segment"]),
                w["until"],
                w["reason"],
                not w["expired"],
            )
            for w in result.waivers
        ],
        schema=["check", "segment", "until", "reason", "value"],
        orient="row",
        infer_schema_length=None,
    )
    if has_verdict(result):
        meaning = "1 if the gate passed, 0 if it failed or could not run."
        yield "passed", meaning, _one(result.passed)
        yield "status", "1 for the status of the run.", statuses
    yield "exit_code", "The exit code of the run.", _one(result.exit_code)
    yield (
        "info",
        "The version and the runbook.",
        _one(1, version=run.get("version"), runbook=run.get("runbook")),
    )
    yield "as_of_timestamp_seconds", "The time that the run took as now.", _one(as_of)
    yield "rows", "The rows of each kind: evaluated, without a label, and so on.", rows
    yield "warnings", "Warnings about the data.", _one(len(result.warnings))
    yield "waiver_active", "1 while a waiver applies, 0 once it has expired.", waivers


def _of_checks(result: RunResult) -> Iterator[_Family]:
    if not result.summary:
        return
    named = checks(result)
    pairs = list(zip(named["name"], result.summary, strict=True))
    limits = [
        (name, key, float(value)) for name, check in pairs for key, value in check["limit"].items()
    ]
    counts = [(name, s, check["entries"].get(s, 0)) for name, check in pairs for s in STATUS_ORDER]
    each = entries(result)

    def samples(value: pl.Expr) -> pl.DataFrame:
        return each.select(
            pl.col("name").alias("check"), "metric", "class", segment="label", value=value
        )

    yield (
        "check_passed",
        "0 if the check failed.",
        named.select(check="name", value=pl.col("check_status") != "fail"),
    )
    yield (
        "check_limit",
        "The check's limit, as in the gate file.",
        pl.DataFrame(limits, schema=["check", "limit", "value"], orient="row"),
    )
    yield (
        "check_entries",
        "The check's entries that have this status.",
        pl.DataFrame(counts, schema=["check", "status", "value"], orient="row"),
    )
    yield (
        "entry_passed",
        "0 if the check failed in this segment and class.",
        samples(pl.col("status") != "fail"),
    )
    yield (
        "entry_value",
        "What the check measured: a metric, gap, ratio or change.",
        samples(pl.col("value")),
    )
    yield "entry_support", "The rows that the value rests on.", samples(pl.col("support"))


def _of_segments(result: RunResult) -> Iterator[_Family]:
    """Every metric overall, but for segments only those in focus or checked: series are costly."""
    if result.metrics.is_empty():
        return
    named = segments(result).select(segment="label", value="rows")
    wanted = {*selection.focus(result), *(check["metric"] for check in result.summary)}
    values = result.metrics.cast(pl.Float64).with_columns(named["segment"])
    some = [name for name in result.metrics.columns if name in wanted]
    parts = [values.head(1), values.slice(1).select(*some, "segment")]
    long = pl.concat(
        part.unpivot(index="segment", variable_name="metric") for part in parts if part.width > 1
    )
    yield "segment_rows", "The rows of a segment.", named
    yield "metric", "A metric of a segment.", long.select("metric", "segment", "value")
    of_classes = result.per_class.filter(id=0).select(
        "class", pl.col("^(precision|recall|f1|support)$").cast(pl.Float64)
    )
    yield (
        "class_metric",
        "A metric of a class, over all rows.",
        of_classes.unpivot(index="class", variable_name="metric"),
    )
