"""Write the pages under docs/reference from the code: `make docs`."""

from pathlib import Path

from docs.cli_reference import cli_page

import cmgate
from cmgate.gate.load import json_schema
from cmgate.metrics.registry import METRICS, describe

DOCS = Path(__file__).parent
NOTE = "<!-- Written by docs/generate.py. Change the code, then run `make docs`. -->\n"

RESULT = {
    "schema_version": "1. Later releases open every earlier version.",
    "name": "The gate's name.",
    "status": "`pass`, `warn`, `fail` or `error`.",
    "error": "Null, or the exit `code` and the `message`.",
    "warnings": "Sentences about the data or the checks.",
    "run": "How the run was made; see below.",
    "rows": "`evaluated`, `missing_label` and `invalid_prediction`.",
    "classes": "In display order.",
    "positive": "The positive class of a binary table, or null.",
    "junk": "The commonest invalid predictions: `value` and `count`.",
    "summary": "Each check as a whole; see below.",
    "waivers": "Each waiver, whether it has `expired`, and how many entries it `waived`.",
    "cutoffs": "The cutoff table, each row with its `marks`.",
    "search": "What `discover` looked through, and the columns that it `skipped`.",
    "findings": "Of `discover`, best first: `segment`, `rows`, `value`, `rest`, `p_value`, `excess`, `check`.",
    "curves": "For each scored class, thinned `roc`, `precision_recall` and `calibration` points.",
    "segments": "Overall first, then each slicing in natural order; see below.",
    "checks": "An entry for each segment and class of each check; see below.",
    "fairness": "Of `audit --reference`: `metric`, `value`, `gap` and `ratio`. `id` and `reference` are places in `segments`.",
}
RUN = {
    "command": "`check`, `audit` or `discover`.",
    "as_of": "The run's now, in UTC.",
    "inputs": "The data as it was named, without credentials.",
    "config": "The gate file, or null.",
    "config_hash": "Of the gate's settings, apart from the paths of its tables.",
    "version": "Of cmgate.",
    "runbook": "From the gate.",
    "columns": "The column used in each role.",
    "confidence": "Of the intervals.",
    "task": "`binary`, `multiclass` or `multilabel`.",
    "baseline": "What the model was compared with, in words.",
    "paired": "Whether both models were measured on the same rows.",
    "segment_kinds": "For each segment column: `value`, `range` or `time`.",
    "min_support": "Reports of an audit hide segments with less.",
    "focus": "The metrics of segment tables.",
    "lower_is_better": "The metrics for which that is so.",
}
SEGMENT = {
    "segment": "Its value in each column, as text or null. Overall is `{}`.",
    "rows": "Evaluated, unweighted.",
    "support": "Of the first metric in `run.focus`.",
    "missing_label": "Rows left out.",
    "invalid_prediction": "Rows counted as wrong.",
    "weight": "With weights: their sum.",
    "max_weight": "With weights: the largest.",
    "matrix": "The cells that are not empty: `actual`, `predicted`, `count` and, with weights, `weight`. Empty for multilabel.",
    "metrics": "By full name; a parameter follows an @, as in `f_beta@2`.",
    "intervals": "Two-sided at `confidence` and uncorrected, for the metrics in focus or checked.",
    "undefined": "The reason for each null in `metrics`.",
    "per_class": "For each class that occurs: its counts and metrics.",
    "baseline": "With a baseline: its metrics and, if paired, the rows `fixed` and `broken`.",
}
ENTRY = {
    "name": "Of the check.",
    "metric": "Its full name.",
    "segment": "`{}` overall, and for a gap or ratio without a reference.",
    "class": "Under `class` or `per_class`; otherwise null.",
    "value": "The metric, the gap, the ratio, or candidate minus baseline.",
    "baseline_value": "For a change: the baseline's metric.",
    "support": "From the labels, unweighted.",
    "rows": "Of the segment.",
    "interval": "The one that the verdict used, or null. An end is null where it is infinite.",
    "limit": "As in the gate file.",
    "status": "`pass`, `fail`, `warn`, `inconclusive`, `skipped` or `waived`.",
    "reason": "What was measured, against what, on how many rows.",
    "check": "Its place in `summary`.",
    "shortfall": "How far past the limit; negative inside it.",
    "errors": "For a breach: how many rows `command` prints.",
    "command": "For a breach: the `cmgate rows` command.",
}
SUMMARY = {
    "name": "A check with limits of several kinds has an item for each, under one name.",
    "metric": "As in a segment's `metrics`.",
    "kind": "`value`, `gap`, `ratio` or `change`.",
    "by": "Its segment columns.",
    "limit": "As in the gate file.",
    "allowed": "The lowest and highest `value` allowed.",
    "evidence": "The kind that was applied.",
    "severity": "`error` or `warn`.",
    "line": "In the gate file.",
    "status": "That of its worst entry.",
    "entries": "How many have each status.",
    "worst": "The value of its worst entry.",
    "skipped_rows": "In segments that it did not judge.",
    "too_small": "Entries that could never fail under `significant`.",
    "notes": "Sentences.",
    "explanation": "For a breach: the `confusions`, `segments` and `shifts` behind it.",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |\n" for line in lines
    )


def result_page():
    """The keys come from a real result, so one that lacks a description fails here."""
    gate = DOCS.parent / "configs" / "strict.yaml"
    result = cmgate.check(gate, weight="age").to_dict()
    parts = {
        "The document": (RESULT, [result]),
        "`run`": (RUN, [result["run"]]),
        "An item of `segments`": (SEGMENT, result["segments"]),
        "An item of `checks`": (ENTRY, result["checks"]),
        "An item of `summary`": (SUMMARY, result["summary"]),
    }
    page = "# The result\n\nWhat `--format json`, `--out x.json` and `Result.to_dict()` give: strict JSON, complete, in a\nstable order. `cmgate report` renders it again, and it can serve as a baseline.\n"
    for title, (meanings, items) in parts.items():
        keys = {key for item in items for key in item}
        assert keys == meanings.keys(), f"{title}: describe or remove {keys ^ meanings.keys()}"
        rows = [[f"`{key}`", meaning] for key, meaning in meanings.items()]
        page += f"\n## {title}\n\n{table(['Key', 'Holds'], rows)}"
    return page


def kind_of(schema):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if "anyOf" in schema:
        kinds = [
            kind_of(s)
            for s in schema["anyOf"]
            if s.get("type") != "null" and len(s.get("enum", ())) < 20
        ]
        return " or ".join(dict.fromkeys(kinds))
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if schema["type"] == "array":
        return f"list of {kind_of(schema['items'])}"
    if schema["type"] == "object":
        return f"map to {kind_of(schema['additionalProperties'])}"
    return schema.get("format") or ("text" if "string" in schema["type"] else schema["type"])


def gate_page():
    schema = json_schema()
    page = "# The gate file\n\n[Writing a gate](../gates.md) has examples, and `cmgate schema` prints this as JSON Schema.\n"
    for name, section in {"Gate": schema, **schema["$defs"]}.items():
        rows = []
        for key, own in section["properties"].items():
            default = (
                "" if own.get("default") in (None, [], {}) else f"`{str(own['default']).lower()}`"
            )
            default = "required" if key in section.get("required", ()) else default
            rows.append([f"`{key}`", kind_of(own), default, own.get("description", "")])
        page += f"\n## {name}\n\n{section['description']}\n\n{table(['Key', 'Takes', 'Default', 'Meaning'], rows)}"
    return page


def metrics_page():
    page = "# Metrics\n\nValues equal scikit-learn's to 1e-9, except that 0/0 is null, with a reason. A metric of one class is\nof the positive class, or takes `class`, `per_class` or a suffix: `_macro`, `_weighted`, `_micro`.\n"
    groups = {}
    for metric, entry in zip(METRICS, describe(), strict=True):
        names = ", ".join(f"`{name}`" for name in (metric.name, *metric.aliases))
        row = [names, *(entry[key] for key in ("formula", "direction", "range", "interval"))]
        groups.setdefault(entry["group"], []).append(row)
    for title, rows in groups.items():
        page += f"\n## {title.capitalize()}\n\n{table(['Metric', 'Formula', 'Direction', 'Range', 'Interval'], rows)}"
    return page


def pages():
    makers = {
        "gate-file": gate_page,
        "cli": cli_page,
        "metrics": metrics_page,
        "result": result_page,
    }
    return {DOCS / "reference" / f"{name}.md": NOTE + make() for name, make in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
