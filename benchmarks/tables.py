"""Synthetic tables for the benchmarks, built once and kept in a folder."""

import importlib
import os
import shutil
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

SEGMENTS = {"country": 50, "device": 4, "age": 5, "plan": 6}
BATCH = 1_000_000
FIRST_DAY, DAYS = date(2026, 10, 1), 90
STANDARD = ["label", "pred", "score", "label10", "pred10", *SEGMENTS]


def text(prefix, size, codes):
    return pl.Series([f"{prefix}{i:02d}" for i in range(size)]).gather(codes)


def skewed(rng, size, rows):
    shares = np.cumsum(1 / np.arange(1, size + 1))
    return np.searchsorted(shares / shares[-1], rng.random(rows))


def standard(rng, rows, start):
    """A binary pair, a score, a 10-class pair and four text segment columns, the first skewed."""
    label = (rng.random(rows) < 0.3).astype(np.int64)
    score = 1 / (1 + np.exp(1.3 - 2 * label - rng.normal(size=rows)))
    actual = rng.integers(0, 10, rows)
    predicted = np.where(rng.random(rows) < 0.8, actual, rng.integers(0, 10, rows))
    return pl.DataFrame(
        {
            "label": label,
            "pred": (score >= 0.5).astype(np.int64),
            "score": score,
            "label10": text("class", 10, actual),
            "pred10": text("class", 10, predicted),
            "country": text("country", 50, skewed(rng, 50, rows)),
            **{n: text(n, k, rng.integers(0, k, rows)) for n, k in list(SEGMENTS.items())[1:]},
        }
    )


def narrow(rng, rows, start):
    return standard(rng, rows, start).select("label", "pred", *SEGMENTS)


def extras(rng, rows, start):
    """With what weights, bins, filters and a paired baseline need."""
    return narrow(rng, rows, start).with_columns(
        weight=rng.lognormal(0, 0.5, rows),
        years=rng.integers(18, 90, rows),
        champion=pl.col("pred").xor(pl.Series(rng.random(rows) < 0.1).cast(pl.Int64)),
    )


def twelve_columns(rng, rows, start):
    sizes = (2, 3, 7, 8, 10, 12, 20, 30)
    more = {f"s{k}": text("v", k, rng.integers(0, k, rows)) for k in sizes}
    return narrow(rng, rows, start).with_columns(**more)


def many_values(rng, rows, start):
    return narrow(rng, rows, start).with_columns(
        shop=text("shop", 50_000, skewed(rng, 50_000, rows))
    )


def late_values(rng, rows, start):
    """A segment value that no batch but the last of 100 million rows has."""
    frame = narrow(rng, rows, start)
    return (
        frame.with_columns(pl.col("plan").replace("plan00", "new"))
        if start >= 99 * BATCH
        else frame
    )


def other_keys(rng, rows, start):
    return narrow(rng, rows, start).with_columns(
        pl.col("country").str.slice(7).cast(pl.Int64),
        pl.col("device") == "device00",
        pl.col("age").cast(pl.Enum([f"age{i:02d}" for i in range(5)])),
        pl.col("plan").str.slice(4).cast(pl.Int32),
    )


def many_classes(rng, rows, start):
    """1,000 classes, each confused with one of its next ten."""
    actual = skewed(rng, 1000, rows)
    wrong = (actual + rng.integers(1, 11, rows)) % 1000
    predicted = np.where(rng.random(rows) < 0.8, actual, wrong)
    return narrow(rng, rows, start).with_columns(
        label=text("class", 1000, actual), pred=text("class", 1000, predicted)
    )


def wide(rng, rows, start):
    filler = pl.Series(rng.integers(0, 100, rows, dtype=np.int8))
    return narrow(rng, rows, start).with_columns(**{f"f{i}": filler for i in range(194)})


def ten_columns(rng, rows, start):
    return twelve_columns(rng, rows, start).drop("s20", "s30")


def unlabelled(rng, rows, start):
    return narrow(rng, rows, start).with_columns(id=start + np.arange(rows)).drop("label")


def labels(rng, rows, start):
    frame = narrow(rng, rows, start).select("label", id=start + np.arange(rows))
    return frame.sample(fraction=1, shuffle=True, seed=start)


def uuids(numbers):
    """Text of 36 characters, the same for the same number."""
    words = np.column_stack([pl.Series(numbers).hash(seed).to_numpy() for seed in (1, 2)])
    raw = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(16), len(words), [None, pa.py_buffer(words.tobytes())]
    )
    digits = pl.lit(pl.Series(raw).bin.encode("hex"))
    groups = [digits.str.slice(*at) for at in ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))]
    return pl.select(pl.concat_str(groups, separator="-")).to_series()


def with_uuids(rng, rows, start):
    return narrow(rng, rows, start).with_columns(id=uuids(start + np.arange(rows)))


def answers_by_uuid(size):
    """A label and another model's prediction for each id of `with_uuids`, in scattered order."""

    def answers(rng, rows, start):
        numbers = (start + np.arange(rows)) * 2_654_435_761 % size  # a prime, so none repeats
        draws = {name: (rng.random(rows) < 0.3).astype(np.int64) for name in ("truth", "champion")}
        return pl.DataFrame({"id": uuids(numbers), **draws})

    return answers


def payments(size):
    """With an id, a customer of about ten rows, an amount, and a model that may abstain."""

    def payments(rng, rows, start):
        frame = standard(rng, rows, start).drop("label10", "pred10")
        silent = pl.Series(rng.random(rows) < 0.05)
        return frame.with_columns(
            id=start + np.arange(rows),
            customer=rng.integers(0, max(size // 10, 1), rows),
            amount=rng.lognormal(3, 1, rows).round(2),
            answer=pl.when(silent).then(-1).otherwise("pred"),
        )

    return payments


def two_scores(rng, rows, start):
    frame = standard(rng, rows, start).drop("label10", "pred10")
    return frame.with_columns(champion=(pl.col("score") + pl.Series(rng.random(rows)) / 5) / 1.2)


def daily(size):
    """`DAYS` days of as many rows each, in order."""

    def daily(rng, rows, start):
        days = pl.Series((start + np.arange(rows)) * DAYS // size)
        return narrow(rng, rows, start).with_columns(day=FIRST_DAY + pl.duration(days=days))

    return daily


def tags(rng, rows, start):
    """500 labels, about three on a row; a prediction has most of them and a few others."""
    row = np.repeat(np.arange(rows), rng.integers(1, 6, rows))
    actual = skewed(rng, 500, len(row))
    predicted = np.where(rng.random(len(row)) < 0.8, actual, skewed(rng, 500, len(row)))
    pairs = pl.DataFrame(
        {"row": row, "label": text("tag", 500, actual), "pred": text("tag", 500, predicted)}
    )
    return (
        pairs.group_by("row", maintain_order=True).agg(pl.col("label", "pred").unique()).drop("row")
    )


class Tables:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _once(self, name, build):
        path = self.folder / name
        if not path.exists():
            partial = self.folder / f"partial-{name}"
            shutil.rmtree(partial, ignore_errors=True)
            build(partial)
            partial.rename(path)
        return path

    def parquet(self, make, rows, row_group=BATCH, compression="snappy"):
        """Written by PyArrow."""

        def build(path):
            rng, writer = np.random.default_rng(0), None
            for start in range(0, rows, BATCH):
                batch = make(rng, min(BATCH, rows - start), start).to_arrow(
                    compat_level=pl.CompatLevel.oldest()
                )
                writer = writer or pq.ParquetWriter(path, batch.schema, compression=compression)
                writer.write_table(batch, row_group_size=row_group)
            writer.close()

        return self._once(f"{make.__name__}-{rows}-{row_group}-{compression}.parquet", build)

    def rewritten(self, writer, rows):
        """The narrow table, as another program writes it by default."""
        source = self.parquet(narrow, rows)

        def by_spark(path):
            from pyspark.sql import SparkSession

            settings = {
                "spark.ui.enabled": "false",
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.driver.host": "127.0.0.1",
            }
            with (
                SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark
            ):
                spark.read.parquet(str(source)).write.parquet(str(path))

        def in_files(path):
            path.mkdir()
            batches = pq.ParquetFile(source).iter_batches(rows // 2000)
            for i, batch in enumerate(batches):
                with pq.ParquetWriter(path / f"part-{i:04d}.parquet", batch.schema) as file:
                    file.write_batch(batch)

        builders = {
            "spark": by_spark,
            "files": in_files,
            "pandas": lambda path: pq.read_table(source).to_pandas().to_parquet(path),
            "polars": lambda path: pl.scan_parquet(source).sink_parquet(path),
            "duckdb": lambda path: duckdb.read_parquet(str(source)).write_parquet(str(path)),
            "csv": lambda path: pl.scan_parquet(source).sink_csv(path),
        }
        ending = {"spark": "", "files": "", "csv": ".csv"}.get(writer, ".parquet")
        return self._once(f"{writer}-{rows}{ending}", builders[writer])

    def schema(self, library):
        """A Pandera schema of simple value checks for `payments`, as a file."""

        def build(path):
            pandera = importlib.import_module(f"pandera.{library}")
            column, check = pandera.Column, pandera.Check
            columns = {name: column(int, check.isin([0, 1])) for name in ("label", "pred")}
            columns["score"] = column(float, check.in_range(0, 1))
            for name, size in SEGMENTS.items():
                columns[name] = column(str, check.isin([f"{name}{i:02d}" for i in range(size)]))
            pandera.DataFrameSchema(columns).to_yaml(path)

        return self._once(f"schema-{library}.yaml", build)

    def repeated(self, source, times):
        """A folder of hard links, so that billions of rows fit the disk and the page cache."""

        def build(path):
            path.mkdir()
            for i in range(times):
                os.link(source, path / f"part-{i}.parquet")

        return self._once(f"{source.stem}-x{times}", build)
