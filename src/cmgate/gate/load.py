"""From a gate file or a dict, and the flags that override it, to a valid `Gate`."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cmgate.errors import ConfigError, quoted, suggestion
from cmgate.expressions.names import folded
from cmgate.expressions.sql import named_columns
from cmgate.gate.coherence import problems
from cmgate.gate.extends import read_gate
from cmgate.gate.model import Baseline, ColumnRoles, Gate
from cmgate.gate.places import KeyPath, locating, outside
from cmgate.gate.references import class_names_in, schema_named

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
    if not isinstance(config, str | os.PathLike | Mapping | None):
        raise ConfigError(f"The gate must be a path or a dict, not {type(config).__name__}.")
    file = os.fspath(config) if isinstance(config, str | os.PathLike) else None
    written = read_gate(file if file is not None else _copied(config or {}))
    document, places = written.settings, written.places

    given = {key: value for key, value in (settings or {}).items() if value is not None}
    narrowing = given.pop("where", None)
    if isinstance(given.get("schema"), str):
        given["schema"] = schema_named(given["schema"])
    for key, value in given.items():
        places = outside(places, _override(document, key, value))
    if isinstance(document.get("class_names"), str | os.PathLike):
        document["class_names"] = class_names_in(document["class_names"])
    try:
        gate = Gate.model_validate(document)
    except ValidationError as error:
        found = list(_explained(error.errors()))
    else:
        found = list(problems(gate, judging))
    if found:
        messages = list(dict.fromkeys(locating(file, places, at) + text for at, text in found))
        more = [f"... and {len(messages) - _MOST_PROBLEMS} more."] * (
            len(messages) > _MOST_PROBLEMS
        )
        raise ConfigError("\n".join(messages[:_MOST_PROBLEMS] + more))
    gate._file, gate._places = file, places
    return gate if narrowing is None else _narrowed(gate, narrowing)


def _copied(value: Any) -> Any:
    """The caller's maps are not to be changed. Other objects, such as a schema, are shared."""
    return {k: _copied(v) for k, v in value.items()} if isinstance(value, Mapping) else value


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
        at = tuple(p for p in error["loc"] if not _names_a_type(p))
        if error["type"] == "extra_forbidden":
            at = (*at[: len(at) - (not _names_a_type(error["loc"][-1]))], error["loc"][-1])
        by_key.setdefault(at, []).append(error)
    misspelt = {at[:-1] for at, found in by_key.items() if found[0]["type"] == "extra_forbidden"}
    for at, found in by_key.items():
        fitting = [e for e in found if not e["type"].endswith("_type")] or found[-1:]
        error = min(fitting, key=lambda e: e["type"] == "literal_error" and _is_nested(e["input"]))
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


def _names_a_type(part: str | int) -> bool:
    return isinstance(part, str) and (part.endswith("]") or part in ("float", "SegmentCutoffs"))


def _is_nested(value: object) -> bool:
    return isinstance(value, list | dict)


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
    elif kind == "too_long":
        most = error["ctx"]["max_length"]
        return f"`{key}` has {len(value):,} items, but the limit is {most:,}. Use fewer."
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

    model: type[BaseModel] = Gate
    for part in location:
        field = model.model_fields.get(str(part))
        model = next(sections(field.annotation), model) if field else model
    return [field.alias or name for name, field in model.model_fields.items()]
