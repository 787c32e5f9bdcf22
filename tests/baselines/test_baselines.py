"""Changes from a baseline, in each of its forms."""

import polars as pl
import pytest
from scipy import stats

import cmgate
from cmgate.errors import ConfigError, DataError
from tests.verdicts.gates import COLUMNS, entries, only, paired, run, statuses, table

OLD = {"prediction": "old"}
# Accuracy falls from 0.71 to 0.70: 4 rows are broken and 3 fixed.
CHANGED = paired(
    ("a", 1, 1, 1, 37),
    ("a", 1, 0, 1, 4),
    ("a", 1, 0, 0, 9),
    ("b", 0, 0, 0, 30),
    ("b", 0, 0, 1, 3),
    ("b", 0, 1, 1, 17),
)
FORMS = ("column", "cutoff", "rows", "rows by id", "table", "table by id", "result")


def against(form, folder, *checks):
    data = CHANGED.select(pl.exclude("n").gather(pl.int_range(6).repeat_by(CHANGED["n"]).explode()))
    data = data.with_row_index("id").with_columns(n=1, version=7)
    before = data.with_columns(pred="old", version=6).reverse()
    keys = {"columns": {"id": "id"} if form.endswith("id") else {}}
    if form == "column":
        keys["baseline"] = OLD
    elif form == "cutoff":
        data = data.with_columns(p=pl.col("old") * 0.4)
        keys["baseline"] = {"score": "p", "cutoff": 0.3}
    elif form.startswith("rows"):
        data = pl.concat([data, before])
        keys |= {"where": "version = 7", "baseline": {"where": "version = 6"}}
    elif form.startswith("table"):
        keys["baseline"] = folder / "before.parquet"
        before.write_parquet(keys["baseline"])
    else:
        keys["baseline"] = folder / "before.json"
        keys["baseline"].write_text(cmgate.audit(before, **COLUMNS, by=["g"]).to_json())
    return run(data, *checks, **keys)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_verdicts(form, tmp_path):
    limits = [
        ("accuracy", {"max_regression": 0.01}, "pass"),
        ("accuracy", {"max_regression": 0.0099}, "fail"),
        ("error_rate", {"max_regression": 0.0099}, "fail"),
        ("fpr", {"max_regression": 0}, "pass"),
        ("fpr", {"min_improvement": 0.06}, "pass"),
        ("fpr", {"min_improvement": 0.07}, "fail"),
        ("fpr", {"max_change": 0.05}, "fail"),
        ("selection_rate", {"max_change": 0.07}, "pass"),
        ("f1_macro", {"min_improvement": 0}, "fail"),
        ("recall", {"max_regression": 0.01, "class": 0}, "pass"),
        ("accuracy", {"max_regression": 0.01, "segment": {"g": "a"}}, "fail"),
    ]
    result = against(form, tmp_path, *({"metric": m, **keys} for m, keys, _ in limits))
    found = entries(result)
    assert [entry["status"] for entry in found] == [status for *_, status in limits]
    assert (found[0]["value"], found[0]["baseline_value"]) == pytest.approx((-0.01, 0.71))
    assert all(e["interval"][0] < e["value"] < e["interval"][1] for e in found)
    assert found[1]["reason"].startswith(
        "accuracy fell by 0.01 (0.7 against 0.71 in the baseline), more than max_regression 0.0099"
    )
    assert result.run["paired"] == (form not in ("rows", "table", "result"))
    if result.run["paired"]:
        assert result.baseline.select("fixed", "broken").row(0) == (3, 4)


def test_a_change_per_class():
    check = {"metric": "recall", "per_class": True, "max_regression": 0.01}
    found = entries(run(CHANGED, check, baseline=OLD))
    assert {e["class"]: e["status"] for e in found} == {"0": "pass", "1": "fail"}


@pytest.mark.parametrize(
    ("fixed", "broken"), [(0, 4), (0, 5), (3, 10), (3, 11), (80, 102), (80, 104)]
)
def test_a_paired_share_fails_where_mcnemars_test_rejects(fixed, broken):
    data = paired(
        ("a", 1, 1, 1, 300), ("a", 0, 0, 0, 300), ("a", 1, 1, 0, fixed), ("a", 1, 0, 1, broken)
    )
    check = {"metric": "accuracy", "max_regression": 0, "evidence": "significant"}
    rejects = stats.norm.sf((broken - fixed - 1) / (broken + fixed) ** 0.5) < 0.05
    assert run(data, check, baseline=OLD).passed != rejects


MEANS = ["balanced_accuracy", "f1_macro", "precision_macro", "recall_macro", "f1_micro"]


@pytest.mark.parametrize(
    ("metric", "classes"),
    [(metric, 2) for metric in ("precision", "npv", "f1", "f_beta@2", "mcc", "kappa", *MEANS)]
    + [(metric, 3) for metric in MEANS],
)
def test_pairing_proves_that_a_like_model_is_no_worse(metric, classes):
    same = [("a", a, p, p, 4000 if a == p else 500) for a in range(classes) for p in range(classes)]
    data = paired(*same, ("a", 1, 0, 1, 5), ("a", 1, 1, 0, 5))
    check = {"metric": metric, "max_regression": 0.004, "evidence": "proven"}
    assert only(data, check, baseline=OLD)["status"] == "pass"


@pytest.mark.parametrize("metric", ["precision", "f1", "mcc", *MEANS])
def test_a_paired_candidate_that_falls_silent_fails(metric):
    data = paired(("a", 1, 0, 1, 90), ("a", 1, 0, 0, 10), ("a", 0, 0, 0, 90), ("a", 0, 0, 1, 10))
    check = {"metric": metric, "max_regression": 0.05, "evidence": "significant"}
    assert only(data, check, baseline=OLD)["status"] == "fail"


def test_a_paired_segment_too_small_to_fail_is_counted():
    data = paired(("a", 1, 1, 1, 50), ("a", 0, 0, 1, 50), ("b", 1, 1, 1, 2))
    check = {"metric": "accuracy", "by": "g", "max_regression": 0, "evidence": "significant"}
    assert run(data, check, baseline=OLD).summary[0]["too_small"] == 1


@pytest.mark.parametrize(
    ("evidence", "tiny"), [("observed", "fail"), ("significant", "inconclusive")]
)
def test_a_segment_that_the_candidate_lacks_fails(evidence, tiny, tmp_path):
    path, usual = tmp_path / "before.parquet", (80, 20, 10, 90)
    table(a=usual, gone=usual, tiny=(1, 0, 0, 0)).write_parquet(path)
    check = {"metric": "recall", "by": "g", "max_regression": 0.1, "evidence": evidence}
    result = run(table(a=usual, new=usual), check, baseline=path)
    assert statuses(result) == {"a": "pass", "new": "skipped", "gone": "fail", "tiny": tiny}


def test_a_baseline_with_other_classes_is_compared_by_name(tmp_path):
    path = tmp_path / "before.json"
    data = paired(*(("a", c, c, c, 50) for c in "xyz"), ("a", "x", "y", "y", 50))
    path.write_text(cmgate.audit(data.filter(pl.col("label") != "z"), **COLUMNS).to_json())
    check = {"metric": "recall", "per_class": True, "max_change": 0}
    found = entries(run(data, check, baseline=path))
    assert {e["class"]: e["status"] for e in found} == {"x": "pass", "y": "pass", "z": "skipped"}


@pytest.mark.parametrize(
    "baseline", [{"prediction": "pred"}, {"path": "now.parquet"}, {"where": "n > 0"}]
)
def test_a_baseline_that_is_the_candidate_is_refused(baseline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CHANGED.write_parquet("now.parquet")
    with pytest.raises(ConfigError, match="the candidate itself"):
        run(tmp_path / "now.parquet", {"metric": "f1", "max_regression": 0}, baseline=baseline)


def test_a_missing_baseline_excuses_only_the_comparison(tmp_path):
    check, baseline = {"metric": "accuracy", "max_regression": 0}, {"path": tmp_path / "no.json"}
    with pytest.raises(DataError, match="if_missing"):
        run(CHANGED, check, baseline=baseline)
    baseline["if_missing"] = "warn"
    assert run(CHANGED, check, baseline=baseline).status == "warn"
    assert run(CHANGED, check | {"min": 0.9}, baseline=baseline).status == "fail"


def test_a_saved_result_with_weights_gives_intervals(tmp_path):
    data, path = CHANGED.with_columns(w=1.0 + pl.int_range(6)), tmp_path / "before.json"
    before = cmgate.audit(data.with_columns(pred="old"), **COLUMNS, weight="w")
    path.write_text(before.to_json())
    checks = [{"metric": metric, "max_change": 1} for metric in ("f1", "mcc", *MEANS)]
    found = entries(run(data, *checks, baseline=path, columns={"weight": "w"}))
    assert all(e["interval"][0] < e["value"] < e["interval"][1] for e in found)
