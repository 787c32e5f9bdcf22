"""A baseline in rows: other columns, another cutoff, other rows or another table."""

from dataclasses import replace

from cmgate.baselines.baseline import OpenBaseline, Scan, alone
from cmgate.baselines.doubts import doubts_about
from cmgate.baselines.independent import SAME_COUNTS, independent, same_counts
from cmgate.baselines.paired import baseline_is_candidate, pair
from cmgate.counting.engine import Opener
from cmgate.dataset.predictions import open_source
from cmgate.dataset.source import Source, model_columns, read_options, wanted_names
from cmgate.errors import ConfigError, counted
from cmgate.expressions.names import folded
from cmgate.gate.model import CHANGE_LIMITS, Baseline, Gate
from cmgate.matrices.demands import Demand
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable

_SHARED = "shared with the baseline"


def other_model(source: Source, name: str, demand: Demand, opener: Opener) -> OpenBaseline:
    gate, baseline = source.gate, source.gate.baseline
    assert baseline is not None
    by_id = baseline.paired and bool(gate.columns.id)
    other = _without_absent_scores(_open(source, baseline, by_id, opener), demand).expanded()

    same_table = not baseline.path or (
        bool(source.rows.files) and other.rows.files == source.rows.files
    )
    same_rows = same_table and (other.gate.where or "").split() == (gate.where or "").split()
    same_model = _predicts_by(other.gate) == _predicts_by(gate)
    if same_rows:
        _refuse_itself(gate, other.gate)
        if baseline.paired:
            return _paired(source, other, name)
    elif by_id:
        return _paired(*pair(source, other, same_table and same_model), name)
    return _unpaired(source, other, name, same_table, same_model)


def _paired(source: Source, other: Source, name: str) -> OpenBaseline:
    """Both models are counted in one scan."""

    def compare(table: ScannedTable, _: Scan) -> Comparison:
        candidate, baseline = table.measured
        warnings = [*table.warnings, *doubts_about(baseline)]
        return Comparison(candidate, baseline, name, True, warnings)

    return OpenBaseline(source, compare, paired=other.gate)


def _unpaired(
    source: Source, other: Source, name: str, same_table: bool, same_model: bool
) -> OpenBaseline:
    where = source.gate.baseline and source.gate.baseline.where
    flags = {_SHARED: source.columns.condition(where).expr} if same_table and where else {}

    def compare(table: ScannedTable, scan: Scan) -> Comparison:
        theirs = scan(alone(other))
        baseline, shared = theirs.measured[0], table.flags.get(_SHARED)
        same = same_counts(table.measured[0], baseline)
        if shared and same and same_model:
            raise baseline_is_candidate(source.gate)
        warnings = doubts_about(baseline, theirs.warnings)
        if shared:
            warnings.append(
                f"The candidate and the baseline share {counted(shared, 'row')}, which hides some"
                " of any change. Narrow the gate's `where` to the candidate's rows."
            )
        elif same:
            warnings.append(SAME_COUNTS)
        return independent(table, baseline, name, warnings)

    return OpenBaseline(source, compare, flags=flags, other_rows=other)


def _open(source: Source, baseline: Baseline, by_id: bool, opener: Opener) -> Source:
    gate = _gate_of(source.gate, baseline)
    if not baseline.path:
        return replace(source, gate=gate)
    if by_id:  # then it takes the candidate's labels, and needs none of its own
        return Source(
            gate, opener(baseline.path, wanted_names(gate), read_options(gate)), source.as_of
        )
    return open_source(gate, baseline.path, source.as_of, opener)


def _gate_of(gate: Gate, baseline: Baseline) -> Gate:
    """The gate as it reads the baseline. `expect` and `schema` are of the candidate alone."""
    model = {}
    if baseline.prediction or baseline.score:
        model = {"prediction": baseline.prediction, "score": baseline.score}
    elif baseline.cutoff is not None:
        model = {"prediction": None}
    return gate.model_copy(
        update={
            "columns": gate.columns.model_copy(update=model),
            "cutoff": gate.cutoff if baseline.cutoff is None else baseline.cutoff,
            "where": baseline.where or gate.where,
            "expect": {},
            "table_schema": None,
        }
    )


def _without_absent_scores(source: Source, demand: Demand) -> Source:
    """Another table need not have the gate's score, unless a check compares scores."""
    roles, baseline = source.gate.columns, source.gate.baseline
    needed = not roles.prediction or (baseline and baseline.score) or demand.needed
    if needed or all(map(source.columns.has, model_columns(roles))):
        return source
    return source.with_roles(score=None)


def _scores_of(gate: Gate) -> list[str]:
    return [folded(name) for name in model_columns(gate.columns)[bool(gate.columns.prediction) :]]


def _predicts_by(gate: Gate) -> tuple[object, ...]:
    """What decides a model's predictions, or else its scores."""
    prediction = gate.columns.prediction
    return (folded(prediction),) if prediction else (*_scores_of(gate), gate.cutoff)


def _refuse_itself(gate: Gate, theirs: Gate) -> None:
    """On the same rows, a check must not compare a column with itself."""
    same = {
        "prediction": _predicts_by(theirs) == _predicts_by(gate),
        "score": _scores_of(theirs) == _scores_of(gate),
    }
    if same["prediction"] and (same["score"] or not _scores_of(theirs)):
        raise baseline_is_candidate(gate)
    for at, check in enumerate(gate.checks):
        needs = check.wanted.metric.needs
        for need in same.keys() & needs:
            if same[need] and check.limits(*CHANGE_LIMITS):
                raise ConfigError(
                    f"{gate.locate('checks', at, 'metric')}the baseline has the candidate's own"
                    f" {need}s, so {check.wanted.name} could never change. Give it"
                    f" `baseline.{need}`, or limit another metric."
                )
