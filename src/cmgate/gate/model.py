"""The keys of a gate file. Their descriptions become the JSON Schema and the reference."""

import datetime as dt
import hashlib
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    WithJsonSchema,
)

from cmgate.expressions.values import class_names
from cmgate.gate.fields import (
    GateSection,
    Number,
    Selection,
    Share,
    Text,
    Texts,
    Values,
    as_list,
    by_position,
    key,
    or_just,
)
from cmgate.gate.places import Places, locating, place_of
from cmgate.metrics.definition import Wanted
from cmgate.metrics.registry import SPELLINGS, find

Score = Text | Annotated[dict[Text, Text], Field(min_length=2)]
Evidence = Literal["observed", "significant", "proven"]
ComparedSetting = Literal[
    "where",
    "label",
    "weight",
    "positive",
    "bins",
    "derive",
    "abstain",
    "missing_values",
    "costs",
]
_OneOrMore = ComparedSetting | list[ComparedSetting]
Calendar = Literal["hour", "day", "week", "month", "quarter", "year"]

_CLOCK = re.compile(r"\b(now|today|current_date|current_timestamp)\b", re.IGNORECASE)

VALUE_LIMITS = ("min", "max")
DISPARITY_LIMITS = ("max_gap", "min_ratio", "max_ratio")
CHANGE_LIMITS = ("max_regression", "min_improvement", "max_change")


class ColumnRoles(GateSection):
    """Which column plays which role. Each may name a derived column or a struct field (a.b)."""

    label: Text | None = key("The true class. A list column means multilabel. Optional.")
    prediction: Text | None = key("The predicted class. Without it, `score` decides.")
    score: Score | None = key(
        'The score of the positive class; a vector or map of scores; columns such as "p_*"; or a'
        " column for each class."
    )
    weight: Text | None = key("The weight of a row.")
    count: Text | None = key("For an aggregated table: how many rows a row stands for.")
    id: Texts | None = key("What identifies a row: one column or a list. It must not repeat.")
    cluster: Texts | None = key("What groups rows that are not independent, such as a customer.")


class Window(GateSection):
    """Keep the rows from `as_of - lag - last` up to, but not including, `as_of - lag`."""

    column: Text = key("A column of dates or times.", ...)
    last: Text = key("The length of the window, such as 7d or 26h.", ...)
    lag: Text | None = key("How long before `as_of` the window ends.")


class LabelTable(GateSection):
    """Labels that arrive later, joined to the predictions by id."""

    path: Texts = key("Where the labels are.", ...)
    id: Texts | None = key("Its id columns, if they are named differently there.")
    fill_missing: Text | None = key("The label of a row that it does not list.")
    latest_by: Text | None = key("Of rows with one id, take the one where this is highest.")
    known_at: Text | None = key("When each label became known. Those after `as_of` are not used.")


class Expectation(GateSection):
    """More schema for one column."""

    type: Literal["number", "integer", "text", "boolean", "date", "timestamp"] | None = key(
        "What the column holds. Text passes if it can be read as that."
    )
    nullable: bool = key("Whether values may be missing.", True)
    unique: bool = key("Whether each value may occur only once.", False)
    values: Values | None = key("The only values allowed.")
    present: Values | None = key("Values that must occur.")
    min: Number | None = key("The lowest value allowed.")
    max: Number | None = key("The highest value allowed.")
    newer_than: Text | None = key("How old the newest row may be, before the window: 26h.")


class SegmentCutoffs(GateSection):
    """A cutoff for each value of a column."""

    by: Text = key("The column that chooses the cutoff.", ...)
    values: dict[Text, Number] = key("The cutoff for each of its values.", ..., min_length=1)
    default: Number | None = key("The cutoff for any other value. Without it, those are an error.")

    def __str__(self) -> str:
        others = [] if self.default is None else [f"otherwise {self.default}"]
        listed = [f"{value} {cutoff}" for value, cutoff in self.values.items()]
        return f"by {self.by} ({', '.join(listed + others)})"


class Baseline(GateSection):
    """The model to compare with: other columns, other rows, a table, a result or recent runs."""

    prediction: Text | None = key("The column of its predictions.")
    score: Score | None = key("The column or columns of its scores.")
    cutoff: Number | SegmentCutoffs | None = key("Its cutoff, if not the gate's.")
    where: Text | None = key("Its rows; replaces the gate's `where`.")
    path: Texts | None = key("Another table, or a result saved as .json.")
    if_missing: Literal["error", "warn"] = key("What to do if `path` does not exist.", "error")
    recent: int | None = key("Compare with this many earlier windows or runs.", ge=1, le=1000)
    history: Text | None = key("With `recent`: the folder of recorded runs to take them from.")
    paired: bool = key("If false, compare as an independent sample, though `id` is set.", True)
    differs: Annotated[
        list[ComparedSetting], BeforeValidator(as_list, json_schema_input_type=_OneOrMore)
    ] = key("Settings in which a saved result may differ from this gate.", [])


class Cost(GateSection):
    """The cost of one cell of the matrix. Cells not listed cost nothing."""

    actual: Text = key("The true class.", ...)
    predicted: Text = key("The predicted class.", ...)
    cost: Number | Text = key(
        "The cost of one such row: a number, or SQL over its columns.",
        ...,
        union_mode="left_to_right",
    )


class CustomMetric(GateSection):
    """A metric of the team's own."""

    formula: Text = key("SQL over tp, fp, fn, tn, rows and other metrics.", ...)
    better: Literal["higher", "lower"] | None = key("Its good direction, for limits on change.")


class Check(GateSection):
    """A limit on a metric."""

    metric: Annotated[
        Text, WithJsonSchema({"anyOf": [{"enum": list(SPELLINGS)}, {"type": "string"}]})
    ] = key("See `cmgate metrics`.", ...)
    name: Text | None = key("Its name in reports, waivers and `cmgate rows`.")
    by: Texts | None = key("Judge each segment of this column, or of these columns crossed.")
    segment: Selection | None = key("Judge only these segments; each must occur.")
    exclude: Selection | None = key("Leave out these segments.")
    class_: Text | None = key("Judge this class against the rest.", alias="class")
    per_class: bool = key("Judge each class against the rest.", False)
    beta: Number | None = key("For `f_beta`: how many times recall outweighs precision.")
    k: Number | None = key(
        "For `top_k_accuracy` (2 by default), `precision_at_k` and `recall_at_k`."
    )
    at: Number | None = key("For `recall_at_precision` and `recall_at_fpr`.")
    min: Number | None = key("The lowest value allowed.")
    max: Number | None = key("The highest value allowed.")
    max_gap: Number | None = key("Highest minus lowest segment, or distance from `reference`.")
    min_ratio: Number | None = key("Lowest over highest segment, or each over `reference`.")
    max_ratio: Number | None = key("Highest over lowest segment, or each over `reference`.")
    reference: Text | dict[Text, Text | None] | None = key("The segment to compare others with.")
    max_regression: Number | None = key("How much worse than the baseline it may be.")
    min_improvement: Number | None = key("How much better than the baseline it must be.")
    max_change: Number | None = key("How far from the baseline it may be, either way.")
    min_support: int = key("Skip segments with less support.", 0, ge=0, le=2**62)
    max_failing: Share = key("The share of entries that may breach; they then warn.", 0.0)
    severity: Literal["error", "fail", "warn"] = key("`warn` never fails the run.", "error")
    evidence: Evidence | None = key("How sure a verdict must be; the gate's by default.")

    _own_metrics: Mapping[str, Wanted] = PrivateAttr({})  # its gate's

    @property
    def wanted(self) -> Wanted:
        return find(self.metric, self._own_metrics, beta=self.beta, k=self.k, at=self.at)

    @property
    def slicing(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(self.by or ()), *(self.segment or ())]))

    @property
    def reference_segment(self) -> dict[str, str | None]:
        """The reference's value in each column. A column that `segment` fixes goes unsaid."""
        fixed = {column: v[0] for column, v in (self.segment or {}).items() if len(v) == 1}
        if isinstance(self.reference, dict):
            return fixed | self.reference
        free = [column for column in self.slicing if column not in fixed] or self.slicing
        return fixed | {free[0]: self.reference}

    def limits(self, *names: str) -> dict[str, float]:
        """The limits that it sets, among `names` or of any kind."""
        names = names or VALUE_LIMITS + DISPARITY_LIMITS + CHANGE_LIMITS
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class Waiver(GateSection):
    """Lets a named check breach for a while."""

    check: Text = key("The name of the check.", ...)
    until: dt.date = key("The last day on which it applies, in UTC.", ...)
    reason: Text = key("Why; shown in every report.", ...)
    segment: Selection | None = key("Waive only these segments.")


class Gate(GateSection):
    """A cmgate gate: where the predictions are, and the limits that they must keep."""

    name: Text | None = key("Its name in reports and history; the file's name by default.")
    extends: Texts | None = key("Gate files with shared defaults. This file's keys beat theirs.")
    runbook: Text | None = key("A link or a line, shown with failures.")
    data: Texts | None = key("Files, folders, globs or URLs, relative to the gate file.")
    columns: ColumnRoles = Field(default_factory=ColumnRoles)
    separator: Text | None = key("For multilabel written as text: what stands between tags.")
    encoding: Text | None = key("Of text tables that are neither UTF-8 nor marked.")
    header: Annotated[list[Text], Field(min_length=1)] | None = key(
        "The column names of a text table that has no header line."
    )
    table_schema: Annotated[Any, WithJsonSchema({"type": "string"})] = key(
        "A Pandera schema that the table must meet, as a YAML or JSON file.", alias="schema"
    )
    class_names: Annotated[
        dict[Text, Text],
        BeforeValidator(by_position, json_schema_input_type=dict[Text, Text] | list[Text] | str),
    ] = key("New names for stored classes: a map, a list that names 0, 1, 2..., or a file.", {})
    logits: bool = key("Whether the scores are logits, to turn into probabilities first.", False)
    score_of: Literal["positive", "prediction"] | None = key(
        "`prediction` if the score is the confidence in the predicted class."
    )
    lists: Literal["tags", "indicators", "sequence"] | None = key(
        "What lists of labels and predictions hold, where that is not plain."
    )
    missing_values: Texts | None = key("More spellings of a missing label or prediction.")
    abstain: Texts | None = key("Predictions by which the model declines to answer.")
    positive: Text | None = key("The positive class of a binary table.")
    cutoff: Number | SegmentCutoffs | None = key(
        "A score at or above it predicts the positive class."
    )
    classes: Annotated[list[Text], Field(min_length=1)] | None = key(
        "The allowed labels, in display order."
    )
    where: Text | None = key("Keep only the rows for which this SQL condition is true.")
    window: Window | None = None
    derive: dict[Text, Text] = key("New columns: a name and its SQL.", {})
    bins: dict[Text, Calendar | Annotated[list[Number], Field(min_length=1, max_length=1000)]] = (
        key("How a column is cut when it is a segment: rising edges, or a calendar unit.", {})
    )
    label_table: (
        Annotated[
            LabelTable,
            BeforeValidator(or_just("path"), json_schema_input_type=LabelTable | str | list[str]),
        ]
        | None
    ) = None
    estimate_from: Texts | None = key(
        "A labelled table to calibrate the scores on. Metrics are then estimated without labels."
    )
    max_missing_labels: Share = key("The share of rows that may lack a label.", 0.0)
    invalid_predictions: Literal["error", "wrong"] = key(
        "What a prediction that is missing or outside `classes` counts as.", "error"
    )
    expect: dict[Text, Expectation] = key("More schema, by column.", {})
    baseline: (
        Annotated[Baseline, BeforeValidator(or_just("path"), json_schema_input_type=Baseline | str)]
        | None
    ) = None
    segments: list[Texts] = key("Slicings to report even where no check names them.", [])
    costs: list[Cost] = key("What errors cost, for `cost` and `total_cost`.", [])
    metrics: dict[Text, CustomMetric] = key("The team's own metrics, by name.", {})
    evidence: Evidence = key("The default for checks.", "observed")
    confidence: Number = key("Of intervals and of the whole run.", 0.95, ge=0.5, le=0.999999)
    checks: list[Check] = key("The limits.", [])
    waivers: list[Waiver] = key("Breaches that are tolerated for a while.", [])

    _file: str | None = PrivateAttr(None)
    _places: Places = PrivateAttr({})
    _own_metrics: Mapping[str, Wanted] = PrivateAttr({})

    def define_metrics(self) -> None:
        """Compile `metrics`, so that checks and `metric` find them. Raises FormulaError."""
        if self.metrics:
            from cmgate.metrics.formulas import own_metrics

            formulas = {name: (own.formula, own.better) for name, own in self.metrics.items()}
            self._own_metrics = own_metrics(formulas)
            for check in self.checks:
                check._own_metrics = self._own_metrics

    def metric(self, name: str) -> Wanted:
        """A built-in metric, or one of the gate's own."""
        return find(name, self._own_metrics)

    @property
    def file(self) -> str | None:
        return self._file

    def line(self, *location: str | int) -> int | None:
        place = place_of(self._places, location)
        return place.line if place else None

    def file_of(self, *location: str | int) -> str | None:
        """The file that holds one of its keys: its own, or one that it extends."""
        place = place_of(self._places, location)
        return place.file if place else self._file

    def locate(self, *location: str | int) -> str:
        """The start of a message about one of its keys."""
        return locating(self._file, self._places, location)

    @property
    def fingerprint(self) -> str:
        """A hash of what the gate demands. Where its tables are is no part of that."""
        places: dict[str, Any] = {"label_table": {"path"}, "baseline": {"path", "history"}}
        places |= dict.fromkeys(["data", "extends", "estimate_from", "table_schema"], True)
        demands = self.model_dump_json(exclude=places, exclude_defaults=True)
        return hashlib.sha256(demands.encode()).hexdigest()[:16]

    @property
    def reads_clock(self) -> bool:
        """Whether its SQL, or the labels that it may use, depend on the time of the run."""
        sql = [self.where, self.baseline.where if self.baseline else None, *self.derive.values()]
        sql += [cost.cost for cost in self.costs if isinstance(cost.cost, str)]
        late_labels = self.label_table is not None and self.label_table.known_at is not None
        return late_labels or any(_CLOCK.search(text) for text in sql if text)

    @property
    def change_checks(self) -> list[Check]:
        """The checks that compare with the baseline."""
        return [check for check in self.checks if check.limits(*CHANGE_LIMITS)]

    @property
    def cell_costs(self) -> dict[tuple[str | None, ...], float | str]:
        """(actual, predicted) -> cost"""
        return {tuple(class_names([c.actual, c.predicted])): c.cost for c in self.costs}

    @property
    def slicings(self) -> list[tuple[str, ...]]:
        """Overall, then each set of columns that is reported or checked, once."""
        found: dict[frozenset[str], tuple[str, ...]] = {}
        for columns in ((), *self.segments, *(check.slicing for check in self.checks)):
            found.setdefault(frozenset(columns), tuple(columns))
        return list(found.values())
