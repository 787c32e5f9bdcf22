"""What can be told to be wrong with a gate before any data is read."""

import codecs
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from math import inf, prod
from typing import get_args

from cmgate.errors import ConfigError, listing, quoted, suggestion
from cmgate.expressions.sql import named_columns
from cmgate.expressions.times import parse_duration
from cmgate.expressions.values import class_names
from cmgate.gate.model import CHANGE_LIMITS, DISPARITY_LIMITS, Check, Gate
from cmgate.gate.places import KeyPath
from cmgate.metrics.definition import Need, Wanted

Problems = Iterator[tuple[KeyPath, str]]

_MAX_NAMED_SEGMENTS = 100_000
_ESTIMATES_PROVE_NOTHING = (
    "estimates from `estimate_from` cannot prove a limit. Use `evidence: significant`."
)
_HOW_TO_GIVE: dict[Need, str] = {
    "label": "the true classes: set `columns.label` (--label), or `estimate_from`",
    "prediction": "predictions: set `columns.prediction`, or `cutoff` for the score",
    "costs": "`costs`, such as [{actual: 1, predicted: 0, cost: 50}]",
    "ranking": "a score for each class, or a list of predictions in ranked order",
    "score": "scores: set `columns.score`",
    "class scores": "a score for each class: set `columns.score` to a vector, or to"
    " {class: column, ...}",
}


def available(gate: Gate) -> set[Need]:
    """What the gate's columns and keys provide to metrics."""
    score, per_class = gate.columns.score, isinstance(gate.columns.score, dict)
    provided: dict[Need, object] = {
        "prediction": gate.columns.prediction or per_class or (score and gate.cutoff is not None),
        "label": gate.columns.label or gate.estimate_from,
        "order": gate.classes,
        "costs": gate.costs,
        "score": score,
        "probabilities": score,
        "class scores": per_class,
    }
    return {need for need, present in provided.items() if present}


def possible(gate: Gate) -> set[Need]:
    """What the gate may provide: only the table tells whether a column holds vectors or lists."""
    roles = gate.columns
    needs = set(get_args(Need))
    of_scores: set[Need] = (
        needs & {"prediction", "class scores", "ranking"} if roles.score else set()
    )
    of_lists: set[Need] = needs & {"ranking"} if roles.prediction else set()
    return available(gate) | of_scores | of_lists


def unmet(wanted: Wanted, provided: set[Need]) -> str | None:
    missing = [how for need, how in _HOW_TO_GIVE.items() if need in wanted.metric.needs - provided]
    return f"{wanted.name} needs {missing[0]}." if missing else None


def problems(gate: Gate, judging: bool) -> Problems:
    try:
        gate.define_metrics()
    except ConfigError as error:  # every check that uses it would only repeat this
        yield ("metrics", getattr(error, "name", ""), "formula"), str(error)
        return
    yield from _columns(gate, judging)
    yield from _scores(gate)
    yield from _shaping(gate)
    yield from _classes(gate)
    yield from _baseline(gate)
    if judging and not gate.checks:
        yield ("checks",), "the gate has no checks. Add one: checks: [{metric: recall, min: 0.8}]"
    if judging:
        yield from _abstentions(gate)
    names: set[str] = set()
    for i, check in enumerate(gate.checks):
        for key, problem in _check(gate, check, judging):
            yield ("checks", i, key), problem
        if check.name in names:
            yield ("checks", i, "name"), f"two checks are named {quoted(check.name)}. Rename one."
        names.update([check.name] if check.name else [])
    yield from _waivers(gate)


def _attempt(
    location: KeyPath, parse: Callable[..., object], text: str | None, *more: str
) -> Problems:
    try:
        if text is not None:
            parse(text, *more)
    except ConfigError as error:
        yield location, str(error)


def _columns(gate: Gate, judging: bool) -> Problems:
    roles = gate.columns
    if judging and gate.label_table and not roles.label:
        yield ("columns",), "name the column of true classes: columns: {label: ...}, or --label."
    if judging and not (roles.prediction or roles.score):
        yield ("columns",), "name the model's column: `prediction` or `score`, or --prediction."
    if roles.label and roles.label == roles.prediction:
        yield ("columns",), f"{quoted(roles.label)} is both label and prediction. Change one."
    if gate.cutoff is not None and not roles.score:
        yield (
            ("cutoff",),
            "a cutoff applies to scores. Set `columns.score`, or remove it.",
        )
    if gate.label_table and not roles.id:
        yield ("label_table",), "a label table is joined by id. Set `columns.id`, or --id."
    elif (
        gate.label_table and gate.label_table.id and len(gate.label_table.id) != len(roles.id or ())
    ):
        yield ("label_table", "id"), "name as many id columns here as in `columns.id`."
    try:
        codecs.lookup(gate.encoding or "utf-8")
    except (LookupError, ValueError):
        yield ("encoding",), f"there is no encoding {quoted(gate.encoding)}. Try cp1252 or latin-1."


def _scores(gate: Gate) -> Problems:
    roles = gate.columns
    for key in ("logits", "score_of", "estimate_from"):
        if getattr(gate, key) and not roles.score:
            yield (key,), f"`{key}` is about scores. Set `columns.score` (--score), or remove it."
    if gate.estimate_from and gate.evidence == "proven":
        yield ("evidence",), _ESTIMATES_PROVE_NOTHING
    if gate.estimate_from and not roles.label and gate.checks:
        yield ("estimate_from",), "name its column of true classes: columns: {label: ...}."


def _abstentions(gate: Gate) -> Problems:
    """Silence must not raise a score, so the share of answers needs a floor that can fail."""

    def is_floor(check: Check) -> bool:
        whole = not (check.segment or check.exclude or check.max_failing or check.min_support)
        binding = bool(check.min) and check.severity != "warn"
        return check.metric.strip().casefold() == "coverage" and whole and binding

    if gate.abstain and not any(map(is_floor, gate.checks)):
        yield (
            ("abstain",),
            "a model could pass by answering only the easy rows. Add a floor on the share of all"
            " rows that it answers: {metric: coverage, min: 0.9}",
        )


def _shaping(gate: Gate) -> Problems:
    for i, cost in enumerate(gate.costs):
        if isinstance(cost.cost, str):
            yield from _attempt(("costs", i, "cost"), named_columns, cost.cost, "cost")
    yield from _attempt(("where",), named_columns, gate.where, "where")
    for name, sql in gate.derive.items():
        yield from _attempt(("derive", name), named_columns, sql, f"derive.{name}")
    if gate.window:
        yield from _attempt(("window", "last"), parse_duration, gate.window.last)
        yield from _attempt(("window", "lag"), parse_duration, gate.window.lag)
    for name, expectation in gate.expect.items():
        yield from _attempt(("expect", name, "newer_than"), parse_duration, expectation.newer_than)
    for name, edges in gate.bins.items():
        if isinstance(edges, list) and any(low >= high for low, high in pairwise(edges)):
            yield ("bins", name), f"the edges of {quoted(name)} must rise, as in [25, 45, 65]."


def _classes(gate: Gate) -> Problems:
    score = gate.columns.score
    for at, typed in ((("classes",), gate.classes), (("columns", "score"), score)):
        if isinstance(typed, list | dict):
            found = Counter(class_names(typed))
            if None in found or len(found) < len(typed):
                name = None if None in found else found.most_common(1)[0][0]
                yield at, f"class {quoted(name)} is blank or listed twice. List each class once."
    if len(gate.cell_costs) < len(gate.costs):
        yield ("costs",), "a cell has two costs. Keep one."
    if gate.classes and gate.positive is not None:
        positive, *classes = class_names([gate.positive, *gate.classes])
        if positive not in classes:
            yield ("positive",), f"{quoted(positive)} is not among `classes`: {listing(classes)}."


def _baseline(gate: Gate) -> Problems:
    baseline = gate.baseline
    if baseline is None:
        return
    yield from _attempt(("baseline", "where"), named_columns, baseline.where, "baseline.where")
    if baseline.cutoff is not None and not (baseline.score or gate.columns.score):
        yield ("baseline", "cutoff"), "a cutoff applies to scores. Set `baseline.score`."
    if baseline.history and not baseline.recent:
        yield ("baseline", "history"), "say how many recorded runs to compare with: `recent: 14`."
    if baseline.recent and not (baseline.history or gate.window):
        yield (
            ("baseline", "recent"),
            "`recent` needs the gate's `window`, or `history`: a folder of recorded runs.",
        )
    other_forms = ("prediction", "score", "cutoff", "where", "path")
    for key in (key for key in other_forms if getattr(baseline, key) is not None):
        if baseline.recent:
            yield ("baseline", key), f"a baseline has either `recent` or `{key}`. Remove one."


def _check(gate: Gate, check: Check, judging: bool) -> Iterator[tuple[str, str]]:
    try:
        wanted = check.wanted
    except ConfigError as error:
        yield "metric", str(error)
        return
    metric = wanted.metric
    has_model = gate.columns.prediction or gate.columns.score
    if judging and has_model and (problem := unmet(wanted, possible(gate))):
        yield "metric", problem
    yield from _limits(check, wanted)
    if (check.class_ is not None or check.per_class) and not wanted.of_class:
        key = "per_class" if check.per_class else "class"
        yield (
            key,
            f"{wanted.name} is not a metric of one class. Remove `{key}`, or use recall or f1.",
        )
    if check.class_ is not None and check.per_class:
        yield "per_class", "keep either `class` or `per_class`."
    if check.evidence in ("significant", "proven") and not wanted.has_interval:
        yield "evidence", no_interval(wanted, check.evidence)
    if check.evidence == "proven" and gate.estimate_from:
        yield "evidence", _ESTIMATES_PROVE_NOTHING
    if stray := set(check.exclude or ()) - set(check.slicing):
        yield "exclude", f"{listing(stray)} is not in `by`. Add it, or drop rows with `where`."
    if prod(map(len, (check.segment or {}).values())) > _MAX_NAMED_SEGMENTS:
        yield "segment", f"it names over {_MAX_NAMED_SEGMENTS:,} segments. Use `by` and `exclude`."
    if judging and check.limits(*CHANGE_LIMITS) and gate.baseline is None:
        key = next(iter(check.limits(*CHANGE_LIMITS)))
        yield key, f"`{key}` needs a model to compare with. Add `baseline`, or --baseline."
    if check.limits("max_regression", "min_improvement") and metric.better is None:
        yield "metric", f"{wanted.name} has no better or worse direction. Use `max_change`."
    yield from _disparity(check, wanted)


def no_interval(wanted: Wanted, evidence: str) -> str:
    return (
        f"{wanted.name} is a plain count, which has no interval, so it cannot be judged as"
        f" `{evidence}`. Use `evidence: observed`, or a rate such as recall."
    )


def _limits(check: Check, wanted: Wanted) -> Iterator[tuple[str, str]]:
    limits = check.limits()
    if not limits:
        yield "metric", f"the check on {wanted.name} has no limit. Add one, such as `min: 0.8`."
    low, high = wanted.metric.range
    compared = check.reference is not None
    ranges = {
        "min": (low, high),
        "max": (low, high),
        "min_ratio": (0.0, inf if compared else 1.0),
        "max_ratio": (0.0 if compared else 1.0, inf),
    }
    for key, limit in limits.items():
        least, most = ranges.get(key, (0.0, high - low))
        if not least <= limit <= most:
            hint = (
                f" For {limit:g}%, write {limit / 100:g}."
                if most <= 2 and most < limit <= 100
                else ""
            )
            yield (
                key,
                f"`{key}: {limit:g}` is outside {least:g} to {most:g}, its range for"
                f" {wanted.name}.{hint}",
            )
    for lower, upper in (("min", "max"), ("min_ratio", "max_ratio"))[: 1 + compared]:
        if limits.get(lower, -inf) > limits.get(upper, inf):
            yield lower, f"`{lower}` is above `{upper}`, so nothing can pass. Swap them."


def _disparity(check: Check, wanted: Wanted) -> Iterator[tuple[str, str]]:
    limits = check.limits(*DISPARITY_LIMITS)
    if limits and not check.slicing:
        yield next(iter(limits)), "a gap or ratio compares segments. Add `by`."
    if check.limits("min_ratio", "max_ratio") and wanted.metric.name in ("mcc", "kappa"):
        yield "metric", f"{wanted.name} can be negative, so its ratios mean nothing. Use `max_gap`."
    if check.reference is None:
        return
    if not limits:
        yield "reference", "`reference` needs `max_gap`, `min_ratio` or `max_ratio`."
    elif check.slicing and check.reference_segment.keys() != set(check.slicing):
        example = ", ".join(f"{column}: ..." for column in check.slicing)
        yield "reference", f"give its value in each segment column: reference: {{{example}}}"


def _waivers(gate: Gate) -> Problems:
    named = {check.name: check for check in gate.checks if check.name}
    for i, waiver in enumerate(gate.waivers):
        if waiver.check not in named:
            hint = suggestion(waiver.check, named) or " Give the check that `name`."
            yield ("waivers", i, "check"), f"no check is named {quoted(waiver.check)}.{hint}"
        elif stray := set(waiver.segment or ()) - set(named[waiver.check].slicing):
            yield ("waivers", i, "segment"), f"that check has no segments of {listing(stray)}."
        elif waiver.segment and _only_spreads(named[waiver.check]):
            problem = "a gap or ratio without a `reference` is judged as a whole."
            yield ("waivers", i, "segment"), f"{problem} Remove `segment`, or use `exclude`."


def _only_spreads(check: Check) -> bool:
    return check.reference is None and check.limits() == check.limits(*DISPARITY_LIMITS)
