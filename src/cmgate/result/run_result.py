"""What a run found. Reports render this and compute nothing.

Parts that grow with the segments or classes are Polars frames; the rest is plain JSON data.
Segment values and classes are text or null.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, NotRequired, Self, TypedDict, get_args

import polars as pl

from cmgate import __version__
from cmgate.errors import CmgateError
from cmgate.result import json_reader, json_writer
from cmgate.result.frames import CHECKS, FAIRNESS, MATRIX, PER_CLASS, SEGMENTS, long_table

Status = Literal["pass", "warn", "fail", "error"]
CheckStatus = Literal["fail", "warn", "inconclusive", "waived", "pass", "skipped"]
STATUS_ORDER: tuple[CheckStatus, ...] = get_args(CheckStatus)  # worst first
BREACHES = STATUS_ORDER[:4]
PROBLEMS = STATUS_ORDER[:3]  # the breaches that no waiver covers
Task = Literal["binary", "multiclass", "multilabel"]
SegmentKind = Literal["value", "range", "time"]


class Suspicion(str):
    """A warning that casts doubt on a pass, such as constant predictions: the status is `warn`."""


class Failure(TypedDict):
    code: int  # the exit code
    message: str
    shareable: NotRequired[str]  # the message without the cells that it quotes


class Period(TypedDict):
    """The window of a run: from `start` up to, but not including, `end`."""

    column: str
    start: str
    end: str


class Run(TypedDict, total=False):
    """How the run was made. A run that ended in an error may lack any of these."""

    command: str  # check, audit, discover
    labelled: bool  # false for a run without labels, which has no matrix; true if absent
    estimated: bool  # whether matrices and metrics are expected values, from `estimate_from`
    classes_listed: bool  # whether the gate names its classes, so that none is a model's free text
    lists: str | None  # the gate's setting: with "sequence", `rows` counts positions
    where: str | None
    window: Period | None
    cutoff: str | None  # in words
    settings: dict[str, Any]  # those that must agree for the result to serve as a baseline
    as_of: str  # ISO 8601, UTC
    inputs: list[str]  # without credentials
    config: str | None  # the gate file as the user named it
    config_path: str | None  # the same, resolved
    config_hash: str
    named: bool  # whether the gate has a `name` of its own, rather than its file's
    version: str
    runbook: str | None
    columns: dict[str, str]  # role -> the column or columns used
    confidence: float
    task: Task
    baseline: str | None  # what the candidate was compared with, in words
    paired: bool
    segment_kinds: dict[str, SegmentKind]  # segment column -> how it was cut
    focus: list[str]  # the columns of `metrics` to show in a segment table; the first ranks it
    lower_is_better: list[str]  # the columns of `metrics` where it is so
    undirected: list[str]  # those where neither higher nor lower is better
    against_highest: bool  # audit: whether the fairness table has no named reference
    min_support: int  # audit: reports for people leave out segments with less support


class RowCounts(TypedDict):
    evaluated: int
    missing_label: int
    invalid_prediction: int
    left_out: NotRequired[int | None]  # by `where` and `window`; null if that would take a scan
    abstained: NotRequired[int]
    clusters: NotRequired[int]  # above 200,000, an estimate of three digits
    effective_rows: NotRequired[float]  # how many independent rows the clustered ones are worth


class Junk(TypedDict):
    value: str | None
    count: int


class WaiverUse(TypedDict):
    check: str
    segment: dict[str, Any] | None
    until: str
    reason: str
    expired: bool
    waived: int  # entries that it covered


class Confusion(TypedDict):
    actual: str
    predicted: str | None
    count: int
    share: float  # of the check's errors


class Carrier(TypedDict):
    label: str  # of a segment
    errors: int
    share: float  # of the check's errors
    row_share: float  # of the rows that the check's metric is taken over


class Shift(TypedDict):
    """A change from the baseline, split over one slicing: mix + within = change."""

    by: list[str]
    change: float
    mix: float
    within: float


class Explanation(TypedDict):
    confusions: list[Confusion]
    segments: list[Carrier]
    shifts: list[Shift]


class CheckSummary(TypedDict):
    """One check as a whole. `RunResult.checks` holds its entries, under its position here."""

    name: str
    metric: str  # its column in `RunResult.metrics` or `RunResult.per_class`
    kind: Literal["value", "gap", "ratio", "change"]  # what the entries' `value` is
    by: list[str]
    limit: dict[str, float]  # as in the gate file
    allowed: list[float | None]  # the same as [lowest, highest] allowed `value`
    evidence: str
    severity: str
    line: int | None  # in the gate file
    file: NotRequired[str | None]  # the gate file that holds the check, perhaps an extended one
    status: CheckStatus
    entries: dict[str, int]  # status -> entries that have it
    worst: float | None  # the value of its worst entry
    skipped_rows: int
    too_small: int  # entries with too few rows ever to fail under `significant`
    notes: list[str]  # whole sentences: rows skipped, segments too small, max_failing
    explanation: NotRequired[Explanation]  # of a check that failed or warned


class Curve(TypedDict):
    """Thinned curves of one class's score, over all rows."""

    of: str
    roc: list[list[float]]  # [false positive rate, recall]
    precision_recall: list[list[float]]  # [recall, precision]
    calibration: list[list[float]]  # [mean score, observed share, rows]; empty unless probabilities
    in_use: NotRequired[list[float] | None]  # [false positive rate, recall, precision]


class Cutoff(TypedDict):
    cutoff: float
    precision: float | None
    recall: float | None
    f1: float | None
    false_positive_rate: float | None
    cost: float | None  # null without `costs`
    marks: list[str]  # "best F1", "lowest cost", "in use"


class BestCutoff(TypedDict):
    value: str | None  # of the segment column
    cutoff: float
    best: float  # the F1 or the cost at that cutoff
    rows: int


class CutoffProposal(TypedDict):
    """The best cutoff of each segment of one column."""

    by: str
    goal: Literal["f1", "cost"]
    segments: list[BestCutoff]
    default: float  # the best cutoff over all rows
    yaml: str  # to paste into a gate


class Finding(TypedDict):
    segment: dict[str, str | None]
    rows: int
    value: float
    rest: float
    p_value: float
    excess: float  # errors beyond those expected at the rest's rate
    check: str  # YAML to paste into a gate; may span lines


class Search(TypedDict):
    """What `discover` looked through."""

    metric: str
    against_baseline: bool  # then a finding's value and rest are candidate minus baseline
    depth: int
    columns: list[str]
    skipped: dict[str, str]  # column -> why
    candidates: int


def _empty(schema: pl.Schema) -> Callable[[], pl.DataFrame]:
    return partial(pl.DataFrame, schema=schema)


@dataclass(frozen=True, eq=False, repr=False)
class RunResult:
    """The outcome of `check`, `audit` or `discover`. `frames` describes the frames."""

    status: Status
    name: str | None = None
    error: Failure | None = None
    warnings: list[str] = field(default_factory=list)
    run: Run = field(default_factory=lambda: Run(version=__version__))
    rows: RowCounts | None = None
    classes: list[str] = field(default_factory=list)  # in display order
    positive: str | None = None
    junk: list[Junk] = field(default_factory=list)  # commonest invalid predictions

    segments: pl.DataFrame = field(default_factory=_empty(SEGMENTS))
    # These five have no `id`: each has one row for each row of `segments`, or no columns at all.
    # `metrics` has a column per metric; `intervals` a [low, high] for those in focus or checked;
    # `undefined` the reason for each null; `baseline` its metrics, and if paired, `fixed` and
    # `broken`; `changes` a [low, high] of the candidate minus the baseline.
    metrics: pl.DataFrame = field(default_factory=pl.DataFrame)
    intervals: pl.DataFrame = field(default_factory=pl.DataFrame)
    undefined: pl.DataFrame = field(default_factory=pl.DataFrame)
    baseline: pl.DataFrame = field(default_factory=pl.DataFrame)
    changes: pl.DataFrame = field(default_factory=pl.DataFrame)
    cells: pl.DataFrame = field(default_factory=_empty(MATRIX))
    per_class: pl.DataFrame = field(default_factory=_empty(PER_CLASS))
    fairness: pl.DataFrame = field(default_factory=_empty(FAIRNESS))

    checks: pl.DataFrame = field(default_factory=_empty(CHECKS))
    summary: list[CheckSummary] = field(default_factory=list)
    waivers: list[WaiverUse] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    cutoffs: list[Cutoff] = field(default_factory=list)
    segment_cutoffs: list[CutoffProposal] = field(default_factory=list)
    lost_segments: list[str] = field(default_factory=list)  # the baseline's alone, largest first
    search: Search | None = None
    findings: list[Finding] = field(default_factory=list)

    def __repr__(self) -> str:
        sizes = f"{self.segments.height} segments, {len(self.summary)} checks"
        return f"<cmgate.Result {self.status}: {sizes}>"

    @classmethod
    def from_error(cls, error: CmgateError, name: str | None = None) -> Self:
        failure = Failure(code=error.exit_code, message=str(error), shareable=error.shareable)
        return cls("error", name, failure)

    @classmethod
    def from_json(cls, text: str | bytes, source: str = "The result") -> Self:
        """Open a saved result; `source` names it in errors."""
        return cls(**json_reader.decode(text, source))

    @property
    def passed(self) -> bool:
        return self.status in ("pass", "warn")

    def __bool__(self) -> bool:
        return self.passed

    @property
    def exit_code(self) -> int:
        return self.error["code"] if self.error else int(not self.passed)

    def to_json(self) -> str:
        return "".join(self.json_pieces())

    def json_pieces(self) -> Iterator[str]:
        """The same, a few thousand lines at a time, to write a large result as a stream."""
        return json_writer.pieces({part.name: getattr(self, part.name) for part in fields(self)})

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.to_json())
        return document

    def to_polars(self) -> pl.DataFrame:
        """One row per segment, class and metric."""
        return long_table(
            self.segments, self.metrics, self.intervals, self.baseline, self.per_class
        )
