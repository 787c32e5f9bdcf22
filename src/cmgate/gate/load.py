"""From a gate file or a dict, and the flags that override it, to a valid `Gate`."""

import os
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cmgate.errors import ConfigError, quoted, suggestion
from cmgate.expressions.names import folded
from cmgate.expressions.sql import named_columns
from cmgate.gate.coherence import problems
from cmgate.gate.model import Baseline, ColumnRoles, Gate, KeyPath, place
from cmgate.gate.references import class_names_in, schema_named
from cmgate.gate.yaml_document import read_document
from cmgate.storage.location import Location

Config = str | os.PathLike[str] | Mapping[str, Any]

# A setting, as a flag or a keyword argument -> the key of the gate file that it overrides
SETTINGS: dict[str, tuple[str, ...]] = {
    **{role: ("columns", role) for role in ColumnRoles.model_fields},
    **{
        key: (key,)
        for key in [
            "positive",
            "cutoff",
            "classes",
            "where",
            "derive",
            "bins",
            "max_missing_labels",
            "invalid_predictions",
            "encoding",
            "separator",
            "costs",
            "confidence",
            "window",
            "expect",
            "header",
            "schema",
            "class_names",
            "logits",
            "score_of",
            "lists",
            "missing_values",
            "abstain",
            "estimate_from",
            "metrics",
        ]
    },
    "by": ("segments",),
    "label_table": ("label_table", "path"),
    "baseline": ("baseline", "path"),
    "known_at": ("label_table", "known_at"),
    **{
        f"baseline_{key}": ("baseline", key)
        for key in Baseline.model_fields.keys() - {"path", "if_missing"}
    },
}
_PATH_KEYS = ("data", "label_table", "baseline", "schema", "estimate_from", "extends")
_MOST_PROBLEMS = 20


def json_schema() -> dict[str, Any]:
    schema = Gate.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "required": ["checks"],
    }


def load_gate(
    config: Config | None, settings: Mapping[str, Any] | None = None, *, judging: bool = False
) -> Gate:
    """`judging` is for `check`, which needs checks and takes no column by convention."""
    file: str | None = None
    lines: dict[KeyPath, int] = {}
    if isinstance(config, str | os.PathLike):
        file = os.fspath(config)
        document, lines = read_document(file)
        document.setdefault("name", Path(file).stem)
        _anchor_paths(document, os.path.dirname(file))
    elif isinstance(config, Mapping | None):
        document = deepcopy(dict(config or {}))
    else:
        raise ConfigError(f"The gate must be a path or a dict, not {type(config).__name__}.")
    given = {key: value for key, value in (settings or {}).items() if value is not None}
    narrowing = given.pop("where", None)
    if isinstance(given.get("schema"), str):
        given["schema"] = schema_named(given["schema"])
    for key, value in given.items():
        overridden = _override(document, key, value)
        lines = {at: line for at, line in lines.items() if at[: len(overridden)] != overridden}
    if isinstance(document.get("class_names"), str | os.PathLike):
        document["class_names"] = class_names_in(document["class_names"])
    try:
        gate = Gate.model_validate(document)
    except ValidationError as error:
        found = list(_explained(error.errors()))
    else:
        found = list(problems(gate, judging))
    if found:
        messages = list(dict.fromkeys(place(file, lines, at) + text for at, text in found))
        more = [f"... and {len(messages) - _MOST_PROBLEMS} more."] * (
            len(messages) > _MOST_PROBLEMS
        )
        raise ConfigError("\n".join(messages[:_MOST_PROBLEMS] + more))
    gate._file, gate._lines = file, lines
    return gate if narrowing is None else _narrowed(gate, narrowing)


def _anchor_paths(document: dict[str, Any], folder: str) -> None:
    """Make the file's paths relative to it."""

    def anchored(value: object) -> object:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        if isinstance(value, dict):
            return value | {key: anchored(value[key]) for key in value.keys() & {"path", "history"}}
        return Location(value).relative_to(folder) if value and isinstance(value, str) else value

    for key in document.keys() & set(_PATH_KEYS):
        document[key] = anchored(document[key])
    if isinstance(document.get("class_names"), str):
        document["class_names"] = anchored(document["class_names"])


def _override(document: dict[str, Any], setting: str, value: Any) -> tuple[str, ...]:
    if setting not in SETTINGS:
        raise ConfigError(f"There is no setting {quoted(setting)}.{suggestion(setting, SETTINGS)}")
    *parents, key = SETTINGS[setting]
    if isinstance(value, Mapping) and key == "path":
        *parents, key = parents
    section = document
    for parent in parents:
        current = section.get(parent)
        section[parent] = section = (
            current
            if isinstance(current, dict)
            else ({"path": current} if current and parent != "columns" else {})
        )
    if setting == "by" and isinstance(value, list | tuple | str):
        slicings = [value] if isinstance(value, str) else value
        value = [item.split(",") if isinstance(item, str) else item for item in slicings]
    elif setting in ("derive", "bins", "metrics") and isinstance(section.get(key), dict):
        value = section[key] | dict(value)
    section[key] = value
    return (*parents, key)


def _narrowed(gate: Gate, condition: str) -> Gate:
    """AND a condition with the gate's `where`, and with the baseline's.

    One on a column that picks the baseline's rows, such as a version, picks the candidate's.
    """
    named = {folded(name) for name in named_columns(condition, "--where")}

    def both(where: str | None) -> str:
        return f"({where}\n) AND ({condition}\n)" if where else condition

    baseline = gate.baseline
    if baseline and baseline.where:
        theirs = named_columns(baseline.where, "baseline.where")
        if named.isdisjoint(folded(name) for name in theirs):
            baseline = baseline.model_copy(update={"where": both(baseline.where)})
    return gate.model_copy(update={"where": both(gate.where), "baseline": baseline})


def _explained(errors: list[ErrorDetails]) -> Iterator[tuple[KeyPath, str]]:
    """Pydantic's errors in the gate's words; of a union's alternatives, the one that fits."""
    by_key: dict[KeyPath, list[ErrorDetails]] = {}
    for error in errors:
        # Pydantic names the alternatives of a union in the location, as types in brackets.
        at = tuple(p for p in error["loc"] if not (isinstance(p, str) and p.endswith("]")))
        by_key.setdefault(error["loc"] if error["type"] == "extra_forbidden" else at, []).append(
            error
        )
    misspelt = {at[:-1] for at, found in by_key.items() if found[0]["type"] == "extra_forbidden"}
    for at, found in by_key.items():
        error = next((e for e in found if not e["type"].endswith("_type")), found[-1])
        key = next((part for part in reversed(at) if isinstance(part, str)), "gate")
        if error["type"] == "extra_forbidden":
            keys = _keys_at(at[:-1])
            hint = suggestion(key, keys) or f" The keys here are {', '.join(keys)}."
            yield at, f"unknown key {quoted(key)}.{hint}"
        elif error["type"] == "missing":
            if at[:-1] not in misspelt:
                yield at, f"`{key}` is missing. Add it."
        elif not any(other != at and other[: len(at)] == at for other in by_key):
            yield at, _wrong_value(key, error)


def _wrong_value(key: str, error: ErrorDetails) -> str:
    value, kind = error["input"], error["type"]
    should = (
        error["msg"].split(", unable to")[0].split(" after validation")[0].partition("should ")[2]
    )
    hint = ""
    if kind in ("model_type", "dict_type"):
        should = "hold keys with values, such as {key: value}"
    elif kind == "literal_error":
        hint = suggestion(value, error["ctx"]["expected"].split("'")[1::2])
    elif kind == "float_parsing":
        hint = " Write a plain number with a decimal point, such as 0.8."
    elif kind.startswith("date"):
        should = "be a date such as 2027-03-01"
    shown = "empty" if value is None else quoted(value)
    return f"`{key}` is {shown}, but should {should or 'be valid'}.{hint}"


def _keys_at(location: KeyPath) -> list[str]:
    """The keys that the section at this location may hold."""

    def sections(annotation: object) -> Iterator[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield annotation
        for argument in get_args(annotation):
            yield from sections(argument)

    model = next(sections(Gate.model_fields[str(location[0])].annotation)) if location else Gate
    return [field.alias or name for name, field in model.model_fields.items()]
