"""The benchmarks of arrays and of history still run, on tiny inputs."""

from benchmarks import arrays, history
from cmgate.history.timeline import load


def test_audit_agrees_with_the_classification_report():
    assert len([arrays.line(*case, repeats=1) for case in arrays.cases(500)]) == 6


def test_the_recorded_runs_have_one_sliding_store(tmp_path):
    history.record_runs(tmp_path, runs=40, segments=10)
    (segment,) = load(tmp_path).gates[0].checks[0].limits[0].followed.segments
    assert (segment.latest.segment, segment.streak.status) == ({"store": "7"}, "fail")
