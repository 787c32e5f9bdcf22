"""Write the pages under docs/reference from the code: `make docs`."""

from pathlib import Path

import cmgate
from cmgate.gate.load import json_schema
from cmgate.metrics.registry import METRICS, describe
from cmgate.result.frames import FAIRNESS
from cmgate.result.run_result import CheckSummary, RowCounts, Run
from docs import result_keys
from docs.cli_reference import cli_page

DOCS = Path(__file__).parent
NOTE = "<!-- Written by docs/generate.py. Change the code, then run `make docs`. -->\n"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |\n" for line in lines
    )


def result_page():
    """The keys come from the result's types and from real results, so none can lack a meaning."""
    gate = DOCS.parent / "configs" / "strict.yaml"
    results = [
        cmgate.check(gate, weight="age").to_dict(),
        cmgate.check(gate, cluster="age").to_dict(),
    ]

    def keys_in(part):
        return {key for result in results for item in result[part] for key in item}

    parts = {
        "The document": (result_keys.DOCUMENT, results[0]),
        "`run`": (result_keys.RUN, Run.__annotations__),
        "`rows`": (result_keys.ROWS, RowCounts.__annotations__),
        "An item of `segments`": (result_keys.SEGMENT, keys_in("segments")),
        "An item of `checks`": (result_keys.ENTRY, keys_in("checks") | {"ends"}),
        "An item of `summary`": (result_keys.SUMMARY, CheckSummary.__annotations__),
        "An item of `fairness`": (result_keys.FAIRNESS, FAIRNESS),
    }
    page = """# The result

`--format json`, `--out x.json` and `Result.to_dict()` all give this document. It is strict JSON, in a
stable order. `cmgate report` makes any report from it, and it can serve as a baseline.

A key that applies only to some runs may be absent from the others.
"""
    for title, (meanings, keys) in parts.items():
        assert not (odd := set(keys) ^ set(meanings)), f"{title}: describe or remove {odd}"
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


def meaning_of(key, schema):
    """A key without a description of its own has that of the section that it takes."""
    sections = [s["$ref"].rpartition("/")[2] for s in key.get("anyOf", [key]) if "$ref" in s]
    return key.get("description") or schema["$defs"][sections[0]]["description"]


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
            rows.append([f"`{key}`", kind_of(own), default, meaning_of(own, schema)])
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
