"""A table that fails its gate does not come to pass by being damaged as pipelines damage tables."""

import itertools
import os

import numpy as np
import polars as pl
import pytest

import cmgate

GATE = {
    "columns": {"label": "y", "prediction": "p", "id": "id"},
    "checks": [
        {"metric": "recall", "by": "country", "min": 0.7},
        {"metric": "accuracy", "by": "country", "min": 0.7},
    ],
}
_y, _p, _country = pl.col("y"), pl.col("p"), pl.col("country")


def failing_table(random):
    """The model is right on nine rows in ten, but misses most positives in NO."""
    size = 600
    y, country = random.integers(2, size=size), random.choice(["NO", "US", "DE"], size)
    right = random.random(size) < np.where((country == "NO") & (y == 1), 0.2, 0.95)
    rows = {"id": range(size), "y": y, "p": np.where(right, y, 1 - y), "country": country}
    return pl.DataFrame(rows)


def blanked(column, where, spellings=(None,)):
    def damage(rows, random):
        spelling = spellings[random.integers(len(spellings))]
        kept = pl.col(column) if spelling is None else pl.col(column).cast(pl.String)
        return rows.with_columns(
            pl.when(where).then(pl.lit(spelling)).otherwise(kept).alias(column)
        )

    return damage


def retyped(rows, random):
    column = random.choice(["y", "p"])
    dtype = [pl.Float16, pl.Float32, pl.String, pl.UInt8, pl.Decimal(9, 2)][random.integers(5)]
    return rows.with_columns(pl.col(column).cast(dtype, strict=False))


def both_missing(rows, random):
    """As R writes a row on which the job failed."""
    word = pl.lit(str(random.choice(["NA", "N/A", "NaN", "null", "\\N", ""])))
    return rows.with_columns(
        pl.when(WRONG).then(word).otherwise(pl.col(name).cast(pl.String)).alias(name)
        for name in "yp"
    )


def one_hot(rows, _):
    return rows.with_columns(
        pl.concat_list(1 - value, value).alias(name)
        for name in "yp"
        for value in [pl.col(name).cast(pl.Int64, strict=False)]
    )


WRONG = pl.col("wrong")
MISSING = (None, "", "NA", "null", "NaN", "\\N", " ")
DAMAGES = {
    "the segment column is blank": blanked("country", pl.lit(True), (None, "", "NaN")),
    "the weak segment loses its name": blanked("country", _country == "NO", MISSING),
    "the weak segment loses its labels": blanked("y", _country == "NO", MISSING),
    "the errors lose their labels": blanked("y", WRONG, MISSING),
    "the errors lose their predictions": blanked("p", WRONG, MISSING),
    "the errors lose both": both_missing,
    "a class is dropped": lambda rows, _: rows.filter(_y.cast(pl.String).str.starts_with("0")),
    "the label leaks": lambda rows, _: rows.with_columns(p=_y),
    "the model says yes to all": lambda rows, _: rows.with_columns(p=1),
    "right rows come twice": lambda rows, _: pl.concat([rows, *[rows.filter(~WRONG)] * 12]),
    "a column changes its type": retyped,
    "no row is left": lambda rows, _: rows.clear(),
}


def save(rows, folder, random):
    """In a random format, perhaps beside a stale copy in which the model was right."""
    ending = random.choice(["parquet", "csv", "jsonl"]) if rows["y"].dtype != pl.List else "parquet"
    write = f"write_{'ndjson' if ending == 'jsonl' else ending}"
    getattr(rows.drop("wrong"), write)(folder / f"part-0.{ending}")
    stale = random.choice(["", "", "part-0 (copy)", "_temporary/0/part-1", "hudi"])
    if stale:
        (folder / ".hoodie").mkdir() if stale == "hudi" else None
        copy = folder / f"{stale}.{ending}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        getattr(pl.concat([rows.filter(~WRONG).drop("wrong")] * 12), write)(copy)


PAIRS = list(itertools.product(DAMAGES, [None, *DAMAGES, "one-hot"]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("CMGATE_SEEDS", len(PAIRS)))))
def test_damage_never_makes_a_failing_table_pass(seed, tmp_path):
    random = np.random.default_rng(seed)
    rows = failing_table(random).with_columns(wrong=_y != _p)
    names = PAIRS[seed % len(PAIRS)]
    for name in filter(None, names):
        rows = DAMAGES.get(name, one_hot)(rows, random)
    save(rows, tmp_path, random)
    try:
        result = cmgate.check(GATE | {"max_missing_labels": 0}, tmp_path)
    except (cmgate.DataError, cmgate.ConfigError):
        return
    assert result.status != "pass", names


def test_the_table_fails_undamaged_and_passes_without_its_weakness():
    rows = failing_table(np.random.default_rng(0))
    assert cmgate.check(GATE, rows).status == "fail"
    assert cmgate.check(GATE, rows.filter(_country != "NO")).status == "pass"
