"""Whether a saved result measured the same thing as this run."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cmgate.errors import ConfigError, quoted
from cmgate.expressions.names import find_column, folded
from cmgate.expressions.sql import named_columns
from cmgate.gate.model import Gate
from cmgate.matrices.scanned import ScannedTable
from cmgate.result.run_result import RunResult

_OPTIONAL = ("label", "positive")  # a run without one still shares some metrics with any other
_QUOTED_OR_NOT = re.compile(r"('[^']*')|[^']+")


def defining_settings(table: ScannedTable) -> dict[str, Any]:
    """The settings that decide which rows count, what is true of them, and how they are cut."""
    gate = table.source.gate
    sliced = dict.fromkeys(name for slicing in gate.slicings for name in slicing)
    return {
        "where": gate.where and " ".join(gate.where.split()),
        "label": gate.columns.label,
        "weight": gate.columns.weight,
        "positive": table.measured[0].classes.positive,
        "bins": {name: gate.bins.get(find_column(name, gate.bins) or "") for name in sliced},
        "derive": _derivations(gate, sliced),
        "abstain": sorted(gate.abstain or ()),
        "missing_values": sorted(gate.missing_values or ()),
        "costs": _row_costs(gate),
    }


def _row_costs(gate: Gate) -> str | None:
    """Costs that are all numbers need no record: a saved matrix is priced again."""
    if not any(isinstance(entry.cost, str) for entry in gate.costs):
        return None
    return "; ".join(sorted(f"{c.actual} as {c.predicted}: {c.cost}" for c in gate.costs))


def _derivations(gate: Gate, sliced: Iterable[str]) -> dict[str, str]:
    """The SQL behind the label, the weight, the filter and the segments; not the model's."""
    waiting = [*filter(None, (gate.columns.label, gate.columns.weight)), *sliced]
    waiting += named_columns(gate.where, "where") if gate.where else []
    found: dict[str, str] = {}
    while waiting:
        name = find_column(waiting.pop(), gate.derive)
        if name and name not in found:
            found[name] = gate.derive[name]
            waiting += named_columns(found[name], f"derive.{name}")
    return found


def differences(table: ScannedTable, saved: RunResult) -> dict[str, str]:
    """Each setting in which they differ, unless `baseline.differs` lists it, and how."""
    gate, ours = table.source.gate, defining_settings(table)
    baseline = gate.baseline
    assert baseline is not None
    theirs = saved.run.get("settings") or _settings_held(table, saved, ours)
    ours["where"] = baseline.where or ours["where"]
    compared = (check.wanted for check in gate.change_checks)
    if not (ours["costs"] and any("costs" in wanted.metric.needs for wanted in compared)):
        del ours["costs"]
    return {
        setting: how
        for setting in ours
        if setting in theirs and setting not in baseline.differs
        for how in _how_they_differ(setting, ours[setting], theirs[setting])
    }


def require_comparable(table: ScannedTable, saved: RunResult, name: str) -> None:
    if found := differences(table, saved):
        raise ConfigError(
            f"{table.source.gate.locate('baseline')}the baseline {name} was made with other"
            f" settings, so a change from it says little: {'; '.join(found.values())}. Save it"
            f" again with this gate, or accept that: baseline: {{differs: [{', '.join(found)}]}}"
        )


def _how_they_differ(setting: str, ours: object, theirs: object) -> Iterator[str]:
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        by_name = {folded(name): value for name, value in theirs.items()}
        for name, value in ours.items():
            if folded(name) in by_name:
                yield from _how_they_differ(f"{setting}.{name}", value, by_name[folded(name)])
    elif _plain(ours) != _plain(theirs) and not (setting in _OPTIONAL and None in (ours, theirs)):
        then, now = (quoted(value) if value else "not set" for value in (theirs, ours))
        yield f"`{setting}` was {then}, and is {now} here"


def _plain(value: object) -> str:
    """Outside quotes, neither spaces nor letter case change what a name or SQL means."""
    if not isinstance(value, str):
        return json.dumps(value or None)
    return _QUOTED_OR_NOT.sub(lambda part: part[1] or "".join(part[0].lower().split()), value)


def _settings_held(table: ScannedTable, saved: RunResult, ours: dict[str, Any]) -> dict[str, Any]:
    """What can be told of a result from the first release, which stored no settings."""
    columns, kinds = saved.run.get("columns", {}), saved.run.get("segment_kinds", {})
    bins: dict[str, str | None] = {}
    for key in table.plan.keys.values():
        if key.column not in kinds or key.column not in ours["bins"]:
            continue
        was_cut = kinds[key.column] == "range"
        ranges = key.bins.names if key.bins and key.bins.kind == "range" else ()
        if was_cut and not _values_of(saved, key.column) <= {None, *ranges}:
            bins[key.column] = "other edges"
        elif ranges and not was_cut:
            bins[key.column] = None
    return {
        "label": columns.get("label"),
        "weight": columns.get("weight"),
        "positive": saved.positive,
        "bins": bins,
    }


def _values_of(saved: RunResult, column: str) -> set[str | None]:
    pairs = saved.segments.select("by", "values").explode("by", "values", empty_as_null=False)
    return set(pairs.filter(by=column)["values"])
