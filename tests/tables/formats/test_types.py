"""Every Arrow and pandas type, used and unused, in every container that can hold it."""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ID = uuid.UUID("60ed9f11-90c0-4d8c-ab51-dfc2c138fc12")
SPELT = uuid.UUID(bytes=b"sixteen letters!")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HALVES = pa.array(np.array([0.1, 65504], np.float16))


def one_and_null(value, kind):
    return pa.array([value, None], kind)


def extension(kind, values):
    return pa.ExtensionArray.from_storage(kind, pa.array(values, kind.storage_type))


# The stored array, and the values that it reads as.
TYPES = {
    "null": (pa.nulls(2), [None, None]),
    "float16": (HALVES, [np.float32(0.1), 65504.0]),
    "list of float16": (pa.ListArray.from_arrays([0, 0, 1], HALVES), [[], [np.float32(0.1)]]),
    "struct of float16": (
        pa.StructArray.from_arrays([HALVES], ["p"], mask=pa.array([True, False])),
        [None, {"p": 65504.0}],
    ),
    "map of float16": (
        pa.MapArray.from_arrays([0, 1, 2], pa.array([b"a", b"b"]), HALVES),
        [{"a": np.float32(0.1)}, {"b": 65504.0}],
    ),
    "decimal32": (one_and_null(Decimal("1.5"), pa.decimal32(5, 2)), [Decimal("1.5"), None]),
    "small decimal256": (one_and_null(Decimal(2), pa.decimal256(9, 2)), [Decimal(2), None]),
    "large decimal256": (
        pa.array([Decimal(10**30 + 1), Decimal(0)], pa.decimal256(76, 38)),
        [str(10**30 + 1), "0"],
    ),
    "list of decimal256": (
        one_and_null([Decimal("0.25")], pa.list_(pa.decimal256(76, 38))),
        [[0.25], None],
    ),
    "time32": (one_and_null(1, pa.time32("s")), [time(0, 0, 1), None]),
    "seconds": (one_and_null(1, pa.duration("s")), [timedelta(seconds=1), None]),
    "offset of minutes": (one_and_null(0, pa.timestamp("s", "+05:30")), [EPOCH, None]),
    "unknown zone": (one_and_null(0, pa.timestamp("us", "Z")), [EPOCH, None]),
    "text as bytes": (pa.array(["Zürich\n".encode(), b""]), ["Zürich\n", ""]),
    "bytes": (pa.array([b"\xff\x00", b"\x10"], pa.binary_view()), ["0xff00", "0x10"]),
    "sixteen bytes": (one_and_null(ID.bytes, pa.binary(16)), [str(ID), None]),
    "uuid": (extension(pa.uuid(), [ID.bytes, SPELT.bytes]), [str(ID), str(SPELT)]),
    "list of uuid": (
        pa.ListArray.from_arrays([0, 1, 2], extension(pa.uuid(), [ID.bytes, None])),
        [[str(ID)], [None]],
    ),
    "dictionary of bytes": (pa.array([b"\xff", None]).dictionary_encode(), ["0xff", None]),
    "dictionary of numbers": (pa.array([5, None]).dictionary_encode(), [5, None]),
    "list view": (
        pa.ListViewArray.from_arrays([2, 0], [1, 2], pa.array([1, 2, 3])),
        [[3], [1, 2]],
    ),
    "run ends": (pa.RunEndEncodedArray.from_arrays([2], ["a"]), ["a", "a"]),
    "json": (extension(pa.json_(), ["{}", None]), ["{}", None]),
    "bool8": (extension(pa.bool8(), [2, 0]), [True, False]),
    "opaque": (extension(pa.opaque(pa.int32(), "t", "v"), [7, None]), [7, None]),
    "tensor": (
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2, dtype=np.float16).reshape(2, 1, 2)),
        [[1.0, 0.0], [0.0, 1.0]],
    ),
    "interval": (
        one_and_null((1, 2, 3), pa.month_day_nano_interval()),
        [{"interval": "MonthDayNano(months=1, days=2, nanoseconds=3)"}, None],
    ),
    "union": (
        pa.UnionArray.from_sparse(
            pa.array([0, 1], pa.int8()), [pa.array([1, 2]), pa.array(["a", "b"])]
        ),
        [{"union": "1"}, {"union": "b"}],
    ),
    "pandas period": (pa.array(pd.array(["2026-11", None], "period[M]")), ["2026-11", None]),
    "pandas interval": (
        pa.array(pd.arrays.IntervalArray.from_tuples([(0, 0.5), None])),
        ["(0.0, 0.5]", None],
    ),
}
NOT_IN_PARQUET = {"run ends", "interval", "union"}


def stored(table, container):
    if container == "parquet":
        pq.write_table(table, "t")
    elif container != "memory":
        with getattr(pa.ipc, f"new_{container}")("t", table.schema) as writer:
            writer.write(table)
    return table if container == "memory" else "t"


@pytest.mark.parametrize(
    ("name", "container"),
    [
        (name, container)
        for name in TYPES
        for container in ("parquet", "file", "stream", "memory")
        if container != "parquet" or name not in NOT_IN_PARQUET
    ],
)
def test_a_type_is_read_and_leaves_other_columns_alone(name, container, read, capfd):
    array, expected = TYPES[name]
    data = stored(pa.table({"pred": array, "label": [1, 0]}), container)
    assert read(data, ["label"]).rows() == [(1,), (0,)]
    assert read(data, ["label", "pred"])["pred"].to_list() == expected
    assert "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize("container", ["parquet", "file", "memory"])
def test_a_struct_that_repeats_a_field_is_no_obstacle(container, read):
    twice = pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], ["a", "a"])
    data = stored(pa.table({"odd": twice, "label": [1]}), container)
    assert read(data)["label"].to_list() == [1]


@pytest.mark.parametrize("container", ["parquet", "file", "stream", "memory"])
def test_a_repeated_name_matters_only_if_used_and_different(container, read, refusal):
    data = stored(pa.table([[1], [2], [1], [3], [4]], ["label", "x", "label", "x", "y"]), container)
    assert read(data, ["y", "label"]).rows() == [(4, 1)]
    assert "2 columns named 'x'" in refusal(data, ["x"])


@pytest.mark.parametrize("container", ["parquet", "file", "stream"])
def test_bytes_that_the_run_does_not_name_stay_bytes(container, read):
    row = {"image": {"bytes": b"\x89PNG", "path": "a"}, "raw": b"a"}
    assert read(stored(pa.Table.from_pylist([row]), container)).to_dicts() == [row]


def test_every_float16_keeps_its_digits_and_its_order(read):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = np.unique(halves[np.isfinite(halves)])
    found = read(pl.DataFrame({"score": halves}))["score"].to_numpy()
    assert (found.astype(np.float16) == halves).all()
    assert (np.diff(found) > 0).all()
    assert np.float32(0.7) in found


@pytest.mark.parametrize(
    "freq",
    [
        "Y",
        "Y-MAR",
        "Q",
        "Q-MAR",
        "M",
        "2M",
        "W",
        "W-WED",
        "W-SAT",
        "D",
        "h",
        "15min",
        "s",
        "ms",
        "ns",
    ],
)
def test_periods_are_named_as_pandas_prints_them(freq, read):
    starts = ("1969-12-27 01:02:03", "2026-11-30 23:59:59.123456")
    periods = pd.Series([p for at in starts for p in pd.period_range(at, periods=9, freq=freq)])
    assert read(periods.to_frame("p"))["p"].to_list() == [str(each) for each in periods]


@pytest.mark.parametrize(
    "intervals",
    [
        pd.cut([1, 50, 3], [0, 40, 80]),
        pd.cut([1, 50, 3], [-np.inf, 2.5, np.inf], right=False),
        pd.qcut([0.1, 0.25, 0.3, 0.9], 2),
        pd.interval_range(0, 2, closed="both"),
        pd.interval_range(pd.Timestamp("2026-01-01"), periods=2, freq="36h"),
        pd.interval_range(pd.Timedelta(0), periods=2, freq="36h", closed="neither"),
    ],
)
def test_intervals_are_named_as_pandas_prints_them(intervals, read):
    assert read(pd.DataFrame({"i": intervals}))["i"].to_list() == [str(each) for each in intervals]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.array([1, None], "Int64"), [1, None]),
        (pd.array([True, None], "boolean"), [True, None]),
        (pd.arrays.SparseArray([0, 2]), [0, 2]),
        (pd.Categorical([1, None]), [1, None]),
        (pd.Categorical([1, "a"]), ["1", "a"]),
        (pd.Categorical(pd.period_range("2026", periods=2, freq="Y")), ["2026", "2027"]),
        (np.array([1j, 2]), ["1j", "(2+0j)"]),
        (np.array([1, 2], ">i4"), [1, 2]),
        (np.array([0.5, np.nan], np.longdouble), ["0.5", None]),
        (np.array([0.1, np.nan], np.float16), [np.float32(0.1), None]),
        ([ID, None], [str(ID), None]),
        ([2**70, 1], [str(2**70), "1"]),
        (["a", pd.NA], ["a", None]),
        ([1, "a"], ["1", "a"]),
        ([date(2026, 1, 2), pd.NaT], [date(2026, 1, 2), None]),
        ([{0: 0.25, 1: 0.75}, {1: 1.0}], [{"0": 0.25, "1": 0.75}, {"0": None, "1": 1.0}]),
        ([np.array([0.5, 0.5]), np.nan], [[0.5, 0.5], None]),
        ([np.eye(1), np.eye(1)], [[[1.0]], [[1.0]]]),
        ([{"a"}, set()], [["a"], []]),
        (pd.to_datetime(["1970-01-01 05:30+05:30", None]), [EPOCH, None]),
    ],
)
def test_a_pandas_column(values, expected, read):
    assert read(pd.DataFrame({"pred": values}))["pred"].to_list() == expected


@pytest.mark.parametrize("writer", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_integers_that_only_polars_reads(writer, read):
    frame = pl.DataFrame({"label": [1], "big": pl.Series([2**100], dtype=pl.Int128)})
    getattr(frame, writer)("t")
    assert read("t").equals(frame)
