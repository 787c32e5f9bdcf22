"""Synthetic tables, and holding Spark's result against the local engine's."""

import numpy as np
import polars as pl
import pytest

import cmgate

ROWS = 600
COLUMNS = {"label": "label", "prediction": "pred"}


def predictions(seed=0):
    """Each half has a shop that the other lacks, so executors number the shops differently."""
    rng = np.random.default_rng(seed)
    label, animals = rng.integers(0, 2, ROWS), np.array(["cat", "dog", "emu"])
    animal, chances = rng.integers(0, 3, ROWS), rng.dirichlet([1, 1, 1], ROWS)
    score = (0.3 * label + 0.7 * rng.random(ROWS)).round(2)
    shops = [rng.choice(names, ROWS // 2) for names in (["a", "b", "c"], ["z", "b", "a"])]
    return pl.DataFrame(
        {
            "id": rng.permutation(ROWS),
            "label": label,
            "pred": (score >= 0.5).astype(int),
            "score": score,
            "weight": rng.lognormal(0, 1, ROWS),
            "shop": np.concatenate(shops),
            "size": rng.integers(0, 3, ROWS),
            "animal": animals[animal],
            "guess": animals[np.where(rng.random(ROWS) < 0.6, animal, chances.argmax(axis=1))],
            **{name: chances[:, i] for i, name in enumerate(animals.tolist())},
            "tags": [animals[on].tolist() for on in chances > 0.4],
            "tagged": [animals[on].tolist() for on in chances + 0.3 * rng.random((ROWS, 3)) > 0.5],
        }
    ).with_columns(pl.col("shop").replace("c", None))


def saved(frame, path):
    frame.write_parquet(path, row_group_size=100)
    return str(path)


def gate(*checks, columns=COLUMNS, **keys):
    checks = checks or [{"metric": "accuracy", "min": 0.7}]
    return {"columns": columns, "segments": ["shop", ["shop", "size"]], "checks": checks, **keys}


def approximately(value):
    """Floats may differ in their last bits, as they are added in another order."""
    if isinstance(value, dict):
        return {key: approximately(item) for key, item in value.items()}
    if isinstance(value, list):
        return [approximately(item) for item in value]
    return pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value


def assert_equal(found, expected):
    found, expected = (result.to_dict() | {"run": None} for result in (found, expected))
    assert expected["rows"]["evaluated"] > 0
    if found["rows"].get("left_out") is None:  # a Spark frame does not know how many rows it has
        expected["rows"] = expected["rows"] | {"left_out": None}
        found["rows"] = found["rows"] | {"left_out": None}
    for key in expected.keys() | found.keys():
        assert found[key] == approximately(expected[key]), f"{found[key]}\n{expected[key]}"[:4000]


def assert_same(config, data, on_spark=None):
    """`on_spark` holds the same rows as `data`, if Spark is to read them in another form."""
    found = cmgate.check(config, data if on_spark is None else on_spark, engine="spark")
    assert_equal(found, cmgate.check(config, data))


def assert_same_error(config, data, on_spark=None, *, saying):
    with pytest.raises(cmgate.DataError, match=saying) as local:
        cmgate.check(config, data)
    with pytest.raises(cmgate.DataError) as found:
        cmgate.check(config, data if on_spark is None else on_spark, engine="spark")
    assert str(found.value) == str(local.value)
