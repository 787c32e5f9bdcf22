"""Repeated ids and the user's schema give on Spark what they give on one machine."""

import pandera.pandas as for_pandas
import pandera.polars as for_polars
import polars as pl
import pytest

import cmgate
from tests.spark.compare import COLUMNS, assert_same, assert_same_error, gate, predictions, saved

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]


def test_an_id_that_two_tasks_each_see_once(tmp_path):
    frame, config = predictions(), gate(columns=COLUMNS | {"id": "id"})
    twice = saved(pl.concat([frame, frame.head(1)]), tmp_path / "twice.parquet")
    assert_same_error(config, twice, saying="1 id repeated on 2 rows")


@pytest.mark.parametrize("pa", [for_polars, for_pandas])
def test_the_users_schema(tmp_path, pa):
    columns = {
        "id": pa.Column(int, unique=True),
        "score": pa.Column(float, pa.Check.in_range(0, 1)),
        "size": pa.Column(int, pa.Check(lambda size: size < 3, element_wise=True)),
    }
    frame, config = predictions(), gate(schema=pa.DataFrameSchema(columns))
    assert_same(config, saved(frame, tmp_path / "good.parquet"))
    bad = pl.concat([frame, frame.head(1).with_columns(score=2.0, size=pl.lit(7, pl.Int64))])
    assert_same_error(config, saved(bad, tmp_path / "bad.parquet"), saying="has 3 problems")


def test_rows_without_an_id_and_scores_saved_as_text(tmp_path):
    scores = [str({"0": 1 - p, "1": p}) for p in (0.75, 0.25, 0.25, 0.25)]
    table = pl.DataFrame({"label": [1, 0, 1, 0], "p": scores, "id": [1, 2, None, None]})
    table.write_parquet(path := tmp_path / "t.parquet")
    found = cmgate.audit(path, score="p", id="id", where="chr(label + 65) < 'C'", engine="spark")
    assert found.to_dict()["segments"][0]["metrics"]["accuracy"] == 0.75
    assert any("2 rows have no 'id'" in warning for warning in found.to_dict()["warnings"])
