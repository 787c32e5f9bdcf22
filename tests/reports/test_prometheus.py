import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

import cmgate
from cmgate.errors import DataError
from cmgate.reports import render
from cmgate.result.run_result import RunResult
from tests.reports.samples import HOSTILE, RUNBOOK, assert_inert, everything, kinds_of_run


def samples(result):
    report = render("prometheus", result)
    assert report.endswith("\n")
    assert_inert(report)
    families = list(text_string_to_metric_families(report))
    assert len({family.name for family in families}) == len(families)
    assert all(family.type == "gauge" and family.documentation for family in families)
    found = [sample for family in families for sample in family.samples]
    assert all(sample.timestamp is None for sample in found)
    series = {(s.name, frozenset(pair for pair in s.labels.items() if pair[1])) for s in found}
    assert len(series) == len(found)
    return found


def values(found, name, **labels):
    return [
        s.value for s in found if s.name == f"cmgate_{name}" and labels.items() <= s.labels.items()
    ]


def test_a_failure_has_its_value_limit_rows_and_runbook():
    found = samples(everything())
    check = {"gate": "NO", "check": "recall by country"}
    assert values(found, "passed") == values(found, "check_passed", **check) == [0]
    assert values(found, "entry_passed", **check) == [1, 0]
    assert values(found, "entry_value", **check, segment="country=NO") == [0.6]
    assert values(found, "entry_support", **check, segment="country=NO") == [30]
    assert values(found, "check_limit", **check, limit="min") == [0.8]
    assert values(found, "info", runbook=RUNBOOK) == [1]
    assert values(found, "waiver_active") == [1, 0]
    assert values(found, "as_of_timestamp_seconds") == [1_798_848_000]


def test_metrics_are_labels_and_undefined_ones_have_no_sample():
    found = samples(everything())
    assert values(found, "metric", metric="f_beta@2", segment="overall") == [0.776]
    assert values(found, "metric", metric="precision") == [0.9, 0.931]


def test_an_error_has_not_passed():
    found = samples(RunResult.from_error(DataError("No rows.")))
    assert values(found, "passed") == [0]
    assert values(found, "status", status="error") == [1]
    assert values(found, "exit_code") == [3]


def test_every_kind_of_run_parses():
    for result in kinds_of_run().values():
        found = samples(result)
        assert values(found, "passed") == [result.passed] * bool(result.summary)
        assert values(found, "segment_rows") == result.segments["rows"].to_list()


def test_segments_that_read_alike_are_distinct_series():
    alike = [None, "(missing)", "(missing) #2", "a\x1b", "a\\x1b"]
    rows = pl.DataFrame({"label": [1] * 5, "prediction": [1] * 5, "x": alike})
    assert len(values(samples(cmgate.audit(rows, by="x")), "segment_rows")) == 6


@pytest.mark.parametrize("hostile", [*HOSTILE, 'a\\n"} 1\ncmgate_passed 1'])
def test_hostile_text_stays_in_its_label(hostile):
    found = samples(everything(hostile, runbook=hostile))
    assert [s.name for s in found] == [s.name for s in samples(everything())]
    if hostile.replace("\n", "").isprintable() and "##" not in hostile:
        assert values(found, "segment_rows", segment=f"country={hostile}") == [100]


def test_an_audit_has_neither_passed_nor_failed():
    found = samples(kinds_of_run()["scored"])
    assert values(found, "passed") == values(found, "status") == []
    assert values(found, "exit_code", command="audit") == [0]


def test_two_gates_named_after_their_files_share_no_series():
    def series(path):
        result = everything()
        result.run.update(named=False, config="gate.yaml", config_path=path)
        return {(s.name, *sorted(s.labels.items())) for s in samples(result)}

    assert series("/fraud/gate.yaml").isdisjoint(series("/churn/gate.yaml"))
