import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from cmgate.errors import ConfigError
from cmgate.tables.formats import arrays
from cmgate.tables.open_table import open_table

FRAME = pl.DataFrame({"label": [1, 0, 1], "pred": [1, 1, None], "country": ["NA", "US", "US"]})


@pytest.mark.parametrize("convert", ["clone", "lazy", "to_arrow", "to_pandas"])
def test_frames(convert, read):
    assert read(getattr(FRAME, convert)()).rows() == FRAME.rows()


def test_pandas_with_an_index_mixed_objects_and_odd_names(read):
    frame = pd.DataFrame({"label": [1, "1"], 7: [object(), None], "country": ["NO", "US"]})
    found = read(frame.set_index("country"), ["label", "country"])
    assert found.rows() == [("1", "NO"), ("1", "US")]


@pytest.mark.parametrize("data", [7, {"label": 1}, {}, [], [1, 2], "", b"x", pd.Series([1]), None])
def test_other_objects_are_wrong_usage(data):
    with pytest.raises(ConfigError):
        open_table(data, [])


@pytest.mark.parametrize(
    "make", [list, tuple, iter, np.array, pd.Series, pd.Index, pd.Categorical, pl.Series, pa.array]
)
@pytest.mark.parametrize("values", [["b", "a"], [2, 1], [True, False]])
def test_a_dict_of_columns(make, values, read):
    assert read({"label": make(values)})["label"].to_list() == values


@pytest.mark.parametrize(
    "make", [np.array, np.asfortranarray, pd.DataFrame, scipy.sparse.csr_array]
)
def test_a_matrix_is_a_vector_for_each_row(make, read):
    scores = [[0.25, 0.75], [1.0, 0.0], [0.5, 0.5]]
    assert read({"score": make(scores)})["score"].to_list() == scores


def test_a_matrix_of_one_column_is_that_column(read):
    assert read({"score": np.array([[0.25], [0.5]])})["score"].to_list() == [0.25, 0.5]


def test_series_are_matched_by_position(read):
    data = {"label": pd.Series([1, 2], [9, 8]), "pred": pd.Series([1, 2], [8, 9])}
    assert read(data).rows() == [(1, 1), (2, 2)]


def test_columns_of_unequal_lengths_are_named():
    with pytest.raises(ConfigError, match="'pred' has 1 value, but 'label' has 2"):
        open_table({"label": [1, 0], "pred": [1]}, [])


def test_numbers_are_not_copied_and_unused_columns_not_converted(monkeypatch):
    converted, to_series = [], arrays.to_series
    monkeypatch.setattr(
        arrays, "to_series", lambda a, field: converted.append(field.name) or to_series(a, field)
    )
    labels = np.arange(1000)
    table = open_table({"label": labels, "text": ["a"] * 1000}, [])
    for _ in range(2):
        found = table.parts(["label"])[0].frame.collect(engine="in-memory")["label"]
    assert np.shares_memory(found.to_numpy(), labels)
    assert converted == ["label"]


def test_unused_objects_are_no_obstacle(read):
    size = 4000
    frame = pd.DataFrame({"label": range(size), "counts": [{str(n): 1} for n in range(size)]})
    frame["tables"] = pd.Series([pd.DataFrame({"a": [1, 2]})] + [None] * (size - 1), dtype=object)
    frame["path"] = pd.Series(["\udcff"] * size, dtype=object)
    frame["embedding"] = pd.Series([np.zeros(2)] * (size - 1) + ["lost"], dtype=object)
    assert read(frame, ["label", "counts", "path"]).row(-1) == (size - 1, '{"3999": 1}', "?")


def test_a_vector_in_each_cell(read):
    assert read({"score": list(np.eye(2))})["score"].to_list() == [[1.0, 0.0], [0.0, 1.0]]
