"""What `init` writes about clusters, expected values, weak classes and recent runs."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import yaml

import cmgate


def table(seed, users=400, together=True):
    """About ten rows for each user. With `together`, a user's rows tend to be wrong together."""
    random = np.random.default_rng(seed)
    user, age = random.integers(users, size=users * 10), random.integers(18, 400, users * 10)
    wrong = random.beta(0.3, 1.7, users)[user] if together else age / 1200
    y = random.integers(2, size=len(user))
    return pl.DataFrame(
        {
            "label": y,
            "prediction": np.where(random.random(len(y)) < wrong, 1 - y, y),
            "country": random.choice(["NO", "US", "AQ"], len(y), p=[0.5, 0.499, 0.001]),
            "owner": user,
            "age": age,
            "serial": range(len(y)),
            "day": [date(2027, 1, 1) + timedelta(int(d)) for d in random.integers(20, size=len(y))],
        }
    )


def proposed(tmp_path, rows, **settings):
    path = tmp_path / "gate.yaml"
    path.write_text(cmgate.init(rows, **settings), "utf-8")
    return path, yaml.safe_load(path.read_text("utf-8"))


@pytest.mark.parametrize("seed", range(3))
def test_a_column_whose_rows_err_together_is_the_cluster(seed, tmp_path):
    assert proposed(tmp_path, table(seed))[1]["columns"]["cluster"] == "owner"
    assert "cluster" not in proposed(tmp_path, table(seed, together=False))[1]["columns"]


def test_a_country_that_goes_missing_does_not_pass(tmp_path):
    rows = table(0, together=False)
    path, gate = proposed(tmp_path, rows)
    assert gate["expect"] == {"country": {"present": ["NO", "US"]}}
    assert cmgate.check(path, rows.filter(pl.col("country") != "AQ")).passed
    with pytest.raises(cmgate.DataError, match="lacks 'NO'"):
        cmgate.check(path, rows.filter(pl.col("country") != "NO"))


def test_classes_that_are_never_right(tmp_path):
    random = np.random.default_rng(1)
    y = np.concatenate([random.integers(55, size=6000), np.repeat(np.arange(55, 60), 4)])
    said = np.where((random.random(len(y)) < 0.9) & (y < 55), y, random.integers(55, size=len(y)))
    rows = pl.DataFrame({"label": y, "prediction": said})
    path, _ = proposed(tmp_path, rows)
    result = cmgate.check(path, rows)
    assert result.status == "pass"
    [recall] = [check for check in result.summary if check["name"] == "recall per class"]
    assert f"today lowest {recall['worst']:.3f}" in path.read_text("utf-8")


def test_a_gate_with_a_window_gets_floors_and_recent_runs(tmp_path):
    rows, window = table(0, users=3000, together=False), {"column": "day", "last": "1d"}
    path, gate = proposed(tmp_path, rows, window=window, as_of="2027-01-20")
    assert gate["baseline"] == {"recent": 14}
    assert {"min", "max_regression"} <= {key for check in gate["checks"] for key in check}
    assert cmgate.check(path, rows, as_of="2027-01-21").passed


def test_the_explanation_names_a_few_users_who_hold_most_errors():
    rows = table(0, together=False).with_columns(
        owner=pl.when(pl.col("serial") < 150)
        .then(pl.col("serial") % 3)
        .otherwise(pl.col("owner") + 3),
        prediction=pl.when((pl.col("serial") < 150) | (pl.col("serial") % 97 == 0))
        .then(1 - pl.col("label"))
        .otherwise("label"),
    )
    gate = {
        "columns": {"label": "label", "prediction": "prediction"},
        "checks": [{"metric": "recall", "by": "country", "min": 0.99}],
    }
    [note] = [n for n in cmgate.check(gate, rows).summary[0]["notes"] if "cluster" in n]
    assert "of 'owner'" in note
    assert not any(
        "cluster" in n for n in cmgate.check(gate, table(0, together=False)).summary[0]["notes"]
    )
    assert not any(
        "cluster" in n for n in cmgate.check(gate, rows, cluster="owner").summary[0]["notes"]
    )
