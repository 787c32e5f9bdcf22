"""Tasks that fail, files that are damaged, and executors that lack cmgate."""

import json
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest

import cmgate
from cmgate.counting.tally import Tally
from cmgate.spark import spark_opener
from tests.spark.compare import (
    COLUMNS,
    ROWS,
    assert_same,
    assert_same_error,
    gate,
    predictions,
    saved,
)

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("spark")]


@pytest.fixture
def path(tmp_path):
    return saved(predictions(), tmp_path / "predictions.parquet")


def opened(data):
    return spark_opener(data, None, None)[1](data, (), None)


def test_tasks_that_fail_after_all_their_work_count_once(spark, path, tmp_path, monkeypatch):
    """In every stage of a ranked gate, the first task fails its first attempt."""
    from pyspark import TaskContext

    DataFrame = type(spark.range(0))
    (failed := tmp_path / "failed").mkdir()
    map_in_arrow = DataFrame.mapInArrow

    def failing_once(frame, task, schema):
        def flaky(batches):
            yield from task(batches)
            context = TaskContext.get()
            if context.partitionId() == 0 and context.attemptNumber() == 0:
                (failed / str(context.stageId())).touch()
                raise OSError("the executor lost its disk")

        return map_in_arrow(frame, flaky, schema)

    monkeypatch.setattr(DataFrame, "mapInArrow", failing_once)
    monkeypatch.setattr("cmgate.spark.ranges.RANGE_ROWS", 350)
    check = {"metric": "roc_auc", "by": "shop", "min": 0.8}
    assert_same(gate(check, columns=COLUMNS | {"score": "score"}), path)
    assert len(list(failed.iterdir())) >= 5


def test_many_tasks_merge_on_executors(path, monkeypatch):
    monkeypatch.setattr("cmgate.spark.scans.TASK_ROWS", 150)
    monkeypatch.setattr("cmgate.spark.tasks.MERGERS", 2)
    assert_same(gate(), path)


def test_each_task_counts_with_its_own_cores_only(path):
    def job(frame):
        found = frame.select(rows=pl.len(), threads=pl.thread_pool_size()).collect()
        return {("tasks", ()): Tally(("threads",), found)}

    assert opened(path).fold(["id"], job)["tasks", ()].frame.rows() == [(1, ROWS)]


def test_an_executors_error_arrives_as_it_was_raised(path):
    message = "Colonne 'é' > 1:\n- \"two\" lines"

    def job(frame):
        raise cmgate.ConfigError(message)

    with pytest.raises(cmgate.ConfigError) as raised:
        opened(path).fold(["id"], job)
    assert str(raised.value) == message


def damage(file, place):
    chunk = pq.read_metadata(file).row_group(0).column(0)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    content = bytearray(Path(file).read_bytes())
    content[start + place % chunk.total_compressed_size] ^= 0xFF
    Path(file).write_bytes(content)


def test_a_file_that_fails_on_an_executor_is_named(tmp_path):
    rows = predictions().select("label", "pred", "shop", "size")
    files = [saved(rows, tmp_path / f"{name}.parquet") for name in ("good", "torn")]
    damage(files[1], 0)
    assert_same_error(gate(), tmp_path, saying="Cannot read .*torn.parquet")


def test_a_file_that_executors_cannot_see(path):
    rows = opened(path)
    rows.peek(["id"], 1)

    def job(frame):
        return pl.read_parquet(f"{path}.not-mounted-here")

    with pytest.raises(cmgate.DataError, match="Every executor must see it at the same path"):
        rows.fold(["id"], job)


def test_a_folder_written_by_spark_and_a_flipped_byte_in_it(spark, path, tmp_path, cli):
    folder = tmp_path / "written"
    rows = spark.read.parquet(path).select("label", "pred", "shop", "size")
    rows.write.partitionBy("shop").option("compression", "none").parquet(str(folder))
    assert (folder / "_SUCCESS").exists()
    assert list(folder.rglob("*.crc"))
    done = cli("audit", folder, "--by", "shop", "--format", "json")
    assert done.returncode == 0, done.stderr
    expected = cmgate.audit(path, label="label", prediction="pred", by=["shop"]).to_dict()
    assert json.loads(done.stdout)["segments"] == expected["segments"]

    file = next(folder.glob("shop=a/*.parquet"))
    damage(file, -3)
    done = cli("audit", folder)
    assert done.returncode == 3
    assert file.name in done.stderr
    assert_same_error(gate(), folder, saying="does not match its checksum")
    with pytest.raises(cmgate.DataError, match=f"Spark cannot read .*{file.name}"):
        cmgate.check(gate(), table=f"parquet.`{folder}`")


def test_executors_with_another_version(path, monkeypatch):
    monkeypatch.setattr("cmgate.spark.tasks.__version__", "0.0.0")
    with pytest.raises(cmgate.ConfigError, match=r"the driver has cmgate 0\.0\.0 .* Install"):
        cmgate.check(gate(), path, engine="spark")


def test_executors_without_cmgate(spark, path, tmp_path, monkeypatch):
    (tmp_path / "cmgate.py").write_text("raise ModuleNotFoundError(\"No module named 'cmgate'\")")
    monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", str(tmp_path))
    with pytest.raises(cmgate.ConfigError, match=r"No module named 'cmgate'\. Install .*executor"):
        cmgate.check(gate(), path, engine="spark")
