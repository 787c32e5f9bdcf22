"""What is found, with which figures, and what is left out as an echo."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from benchmarks.discover_simulation import SCENARIOS, simulate
from cmgate import ConfigError, DataError, Result, discover
from tests.discovery.tables import IN_WEAK, WEAK, chance, features, found, planted, predicted

country, device, plan = pl.col("country"), pl.col("device"), pl.col("plan")
SCORERS = {
    "error_rate": metrics.zero_one_loss,
    "accuracy": metrics.accuracy_score,
    "recall": metrics.recall_score,
    "precision": metrics.precision_score,
    "f1": metrics.f1_score,
    "jaccard": metrics.jaccard_score,
    "fpr": lambda *a, **k: 1 - metrics.recall_score(*a, pos_label=0, **k),
    "npv": lambda *a, **k: metrics.precision_score(*a, pos_label=0, **k),
}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("metric", SCORERS)
def test_figures_equal_scikit_learns(metric, weight):
    frame = planted().with_columns(w=np.random.default_rng(2).uniform(1, 3, 12_000))
    [finding] = discover(frame, metric=metric, weight=weight).findings
    inside, rest = (
        SCORERS[metric](f["label"], f["prediction"], sample_weight=weight and f["w"])
        for f in (frame.filter(IN_WEAK), frame.filter(~IN_WEAK))
    )
    assert finding["segment"] == WEAK
    assert finding["rows"] == frame.filter(IN_WEAK).height
    assert (finding["value"], finding["rest"]) == pytest.approx((inside, rest), abs=1e-12)
    assert finding["p_value"] < 1e-6


def test_findings_rank_by_excess_errors_not_by_rate():
    frame = predicted(features(40_000), (IN_WEAK & (plan == "pro"), 0.9), (country == "US", 0.22))
    first, second = discover(frame, depth=3).findings
    assert [first["segment"], second["segment"]] == [{"country": "US"}, WEAK | {"plan": "pro"}]
    assert first["excess"] == pytest.approx(first["rows"] * (first["value"] - first["rest"]))


def test_children_and_overlaps_of_a_weak_segment_are_echoes():
    frame = features()
    frame = frame.with_columns(
        code=country.str.to_lowercase(),
        language=pl.when((country == "NO") | chance(frame, seed=5)).then(pl.lit("nb")),
    )
    assert found(predicted(frame, (country == "NO", 0.4)), depth=3) == [{"country": "NO"}]


def test_a_parent_is_an_echo_of_two_children_together():
    tablet = (country == "NO") & (device == "tablet")
    segments = found(predicted(features(), (IN_WEAK, 0.7), (tablet, 0.4)))
    assert segments == [WEAK, WEAK | {"device": "tablet"}]


def test_a_weak_parent_and_its_weaker_child_both_stay():
    frame = predicted(features(), (IN_WEAK, 0.7), (country == "NO", 0.3))
    assert found(frame) == [{"country": "NO"}, WEAK]


@pytest.mark.parametrize(("together", "listed"), [(0.5, False), (0.95, True)])
def test_where_two_weaknesses_meet_it_takes_more_than_their_sum(together, listed):
    weak = (IN_WEAK, together), (country == "NO", 0.3), (device == "tv", 0.3)
    segments = found(predicted(features(40_000), *weak))
    assert sorted(map(list, segments)) == [["country"], *[list(WEAK)] * listed, ["device"]]


def test_a_long_list_says_that_it_is_cut_short():
    frame = features(60_000).with_columns(shop=pl.format("s{}", pl.int_range(pl.len()) % 400))
    result = discover(predicted(frame, (pl.col("shop") < "s2", 0.8)), columns="shop")
    assert len(result.findings) == 50
    assert "More segments may be weak" in result.warnings[-1]


@pytest.mark.parametrize("usual", [0.0, 0.1, 1.0])
def test_a_model_that_is_alike_everywhere_has_no_findings(usual):
    assert found(predicted(features(), usual=usual)) == []


def test_an_aggregated_table_gives_what_its_rows_give():
    rows = planted().drop("age")
    aggregated = rows.group_by(pl.all()).len("n")
    assert discover(aggregated, count="n").findings == discover(rows).findings != []


def test_late_labels_a_filter_and_a_cutoff(tmp_path):
    frame = planted().with_row_index("id").with_columns(p=pl.col("prediction") * 0.6 + 0.2)
    labelled = frame.filter(pl.col("id") % 10 > 0)
    labelled.select("id", "label", "device").write_csv(tmp_path / "labels.csv")
    result = discover(
        frame.drop("label", "prediction", "device"),
        columns=["country", "device"],
        score="p",
        cutoff=0.5,
        id="id",
        label_table=tmp_path / "labels.csv",
        max_missing_labels=0.2,
        where="plan <> 'free'",
    )
    expected = discover(labelled.filter(plan != "free"), columns="country,device").findings
    assert result.findings == expected != []


def test_invalid_predictions_are_errors():
    frame = predicted(features())
    frame = frame.with_columns(prediction=pl.when(~IN_WEAK).then("prediction"))
    with pytest.raises(DataError):
        discover(frame)
    for metric in ("error_rate", "invalid_rate"):
        [finding] = discover(frame, metric=metric, invalid_predictions="wrong").findings
        assert (finding["segment"], finding["value"]) == (WEAK, 1)


def test_paired_baseline_finds_regressions_not_old_weaknesses():
    hard = (plan == "free", 0.3)
    frame = predicted(predicted(features(), (IN_WEAK, 0.6), hard), hard, name="old", seed=7)
    [finding] = discover(frame, baseline_prediction="old").findings
    change = (pl.col("old") == pl.col("label")).mean() - (
        pl.col("prediction") == pl.col("label")
    ).mean()
    assert finding["segment"] == WEAK
    assert finding["value"] == pytest.approx(frame.filter(IN_WEAK).select(change).item())
    assert finding["rest"] == pytest.approx(frame.filter(~IN_WEAK).select(change).item())


def test_a_candidate_that_is_worse_everywhere_is_told_so():
    frame = predicted(predicted(features(), usual=0.3), name="old", seed=7)
    result = discover(frame, baseline_prediction="old")
    assert result.findings == []
    assert "Over all rows, error_rate got worse" in result.warnings[-1]


def test_improving_less_than_the_rest_is_no_regression():
    frame = predicted(predicted(features(), (IN_WEAK, 0.35)), name="old", usual=0.4, seed=7)
    assert found(frame, baseline_prediction="old") == []


@pytest.mark.parametrize("paired", [True, False])
def test_baseline_in_another_table(tmp_path, paired):
    before = predicted(features(seed=0 if paired else 3), seed=7).with_row_index("id")
    before.drop("plan").write_csv(tmp_path / "before.csv")
    result = discover(
        planted().with_row_index("id"),
        baseline=tmp_path / "before.csv",
        id="id" if paired else None,
    )
    [finding] = result.findings
    assert (finding["segment"], finding["rows"]) == (WEAK, planted().filter(IN_WEAK).height)
    assert result.search["against_baseline"]
    assert ("plan" in result.search["columns"]) == paired


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "roc_auc"}, "no valid test for roc_auc"),
        ({"metric": "f1_macro"}, "no valid test for f1_macro"),
        ({"metric": "selection_rate"}, "no valid test"),
        ({"metric": "recall_at_k@5"}, "no valid test"),
        ({"score": "age"}, "needs predictions"),
        ({"depth": 4}, "from 1 to 3"),
    ],
)
def test_wrong_usage(settings, message):
    with pytest.raises(ConfigError, match=message):
        discover(
            planted().rename({"prediction": "said"} if "score" in settings else {}), **settings
        )


def test_a_metric_that_is_undefined_is_no_clean_bill():
    with pytest.raises(DataError, match="recall is undefined"):
        discover(planted().with_columns(label=0), metric="recall")


def test_the_command(cli, tmp_path):
    planted().write_csv(tmp_path / "t.csv")
    ran = cli("discover", "t.csv", "--columns", "country,device", "--out", "r.json")
    assert ran.returncode == 0
    assert "country=NO, device=tv" in ran.stdout
    saved = (tmp_path / "r.json").read_text()
    assert json.loads(saved)["findings"][0]["segment"] == WEAK
    assert Result.from_json(saved).search["candidates"] == 5 + 4 + 5 * 4
    refused = cli("discover", "t.csv", "--baseline", "r.json")
    assert refused.returncode == 2
    assert "no rows to search" in refused.stderr


def test_simulation_finds_the_planted_segment():
    assert simulate(SCENARIOS["planted"], 5) == (5, 0)


def test_simulation_finds_little_in_noise():
    assert simulate(SCENARIOS["noise-small"], 20)[1] <= 1
