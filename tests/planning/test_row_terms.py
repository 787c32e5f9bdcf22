"""What the scan takes from each row's own columns: its cutoff, its cost and its cluster."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import cmgate
from cmgate import DataError
from cmgate.expressions.columns import Columns
from cmgate.planning.segment_keys import bucket_key
from tests.synthetic import audit, gate, overall, rows_of, table

RANDOM = np.random.default_rng(5)
ROWS = 3000
SCORE = RANDOM.random(ROWS).round(1)
FRAME = table(
    (RANDOM.random(ROWS) < SCORE).astype(int),
    s=SCORE.astype("f4"),
    country=[*RANDOM.choice(["DE", "US", "FR"], ROWS - 2), " DE ", None],
    w=RANDOM.lognormal(size=ROWS),
    n=RANDOM.integers(0, 3, ROWS),
    amount=RANDOM.lognormal(3, 1, ROWS),
)
CUTOFFS = {"by": "country", "values": {"DE": 0.7, "US": 0.4}, "default": 0.5}
OWN_CUTOFF = np.array([CUTOFFS["values"].get(str(c).strip(), 0.5) for c in FRAME["country"]])


def test_cutoffs_by_segment_for_a_model_and_its_baseline():
    label, weight = FRAME["label"], FRAME["w"]
    by_segment, single = (
        metrics.f1_score(label, cutoff <= SCORE, sample_weight=weight)
        for cutoff in (OWN_CUTOFF, 0.3)
    )
    found = overall(FRAME, score="s", weight="w", cutoff=CUTOFFS, baseline_cutoff=0.3)
    assert (found["metrics"]["f1"], found["baseline"]["f1"]) == pytest.approx((by_segment, single))
    found = overall(FRAME, score="s", weight="w", cutoff=0.3, baseline_cutoff=CUTOFFS)
    assert (found["metrics"]["f1"], found["baseline"]["f1"]) == pytest.approx((single, by_segment))


@pytest.mark.parametrize("invalid", ["error", "wrong"])
def test_a_segment_without_a_cutoff(invalid):
    with pytest.raises(DataError, match=r"'country' has .* rows with no cutoff.*'FR'"):
        audit(FRAME, score="s", cutoff=CUTOFFS | {"default": None}, invalid_predictions=invalid)


@pytest.mark.parametrize(
    ("values", "name", "bins"),
    [([1.0, 2.0], 1, {}), ([True, False], True, {}), ([20, 70], "<65", {"g": [65]})],
)
def test_cutoffs_name_segments_as_reports_do(values, name, bins):
    cutoff = {"by": "g", "values": {name: 0.2}, "default": 0.9}
    frame = table([1, 0], s=[0.5, 0.5], g=values)
    assert overall(frame, score="s", cutoff=cutoff, bins=bins)["metrics"]["accuracy"] == 1


def test_costs_from_a_rows_own_columns():
    costs = [
        {"actual": 1, "predicted": 0, "cost": "amount * 1.5"},
        {"actual": 0, "predicted": 1, "cost": 2},
        {"actual": 1, "predicted": 1, "cost": "-amount"},
    ]
    frame = FRAME.with_columns(pl.when(label=1).then("amount"), said=SCORE >= 0.5)
    settings = {"prediction": "said", "weight": "w", "count": "n", "costs": costs, "by": "country"}
    for found in audit(frame, metric=["total_cost", "cost"], **settings)["segments"][:1]:
        label, said, amount, w, n = rows_of(frame, found)["label", "said", "amount", "w", "n"]
        each = np.select(
            [label.eq(1) & ~said, label.eq(0) & said, said], [amount * 1.5, 2, -amount]
        )
        assert found["metrics"]["total_cost"] == pytest.approx(np.sum(each * (w * n).to_numpy()))
        assert found["metrics"]["cost"] == pytest.approx(np.average(each, weights=w * n))


def test_a_cost_is_never_missing_where_it_applies():
    frame = table([1, 1, 0], [0, 0, 1], amount=[5.0, float("nan"), None])
    with pytest.raises(DataError, match="'amount' is missing or infinite on 1 row"):
        audit(frame, costs=[{"actual": 1, "predicted": 0, "cost": "amount"}])


def test_junk_costs_as_much_as_the_rows_worst_error():
    frame = table(list("aabc"), ["?", "?", "b", "c"], amount=[1, 10, 0, 0])
    costs = [{"actual": "a", "predicted": p, "cost": c} for p, c in (("b", "amount"), ("c", 4))]
    found = overall(frame, costs=costs, invalid_predictions="wrong", metric=["total_cost"])
    assert found["metrics"]["total_cost"] == 4 + 10


def buckets(values):
    frame = pl.DataFrame({"c": values})
    columns = Columns("t", frame.schema, lambda *_: frame, {}, None)
    return frame.select(bucket_key(columns, ["c"])[0].expr).to_series()


def test_a_cluster_has_one_bucket_in_every_type():
    ids = pl.Series(range(-50, 2000))
    text = ids.cast(pl.String)
    for other in (ids.cast(pl.Int16), ids.cast(pl.Float32), text, text + ".0", " " + text):
        assert buckets(other).equals(buckets(ids))
    assert buckets(text.cast(pl.Categorical)).equals(buckets(ids.cast(pl.Decimal(10, 2))))


@pytest.mark.parametrize(
    "spelt", [lambda i: i * 128, lambda i: 2**62 + i, "u{}".format, (0.5).__add__]
)
def test_clusters_spread_evenly_over_the_buckets(spelt):
    sizes = buckets([spelt(i) for i in range(12_800)]).value_counts()["count"]
    assert (len(sizes), sizes.min() > 55, sizes.max() < 150) == (128, True, True)


def test_every_row_needs_its_cluster():
    with pytest.raises(DataError, match="1 row with no cluster"):
        cmgate.check(gate(), table([0, 1], [1, 1], c=["a", None]), cluster="c")


def test_two_score_columns_rank_and_calibrate_by_the_highest():
    table = pl.DataFrame({"label": [1, 0, 1, 0], "p0": [0.25, 0.75, 0.75, 0.25]})
    checks = [{"metric": "top_k_accuracy", "k": 1, "min": 0}, {"metric": "ece", "max": 1}]
    gate = {"columns": {"label": "label", "score": {0: "p0", 1: "p1"}}, "checks": checks}
    table = pl.concat([table, table.head(2), table.head(1)]).with_columns(p1=1 - pl.col("p0"))
    found = cmgate.check(gate, table).to_dict()["checks"]
    assert [each["value"] for each in found] == pytest.approx([5 / 7, 0.75 - 5 / 7])
