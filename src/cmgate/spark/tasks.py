"""Running cmgate's own code on executors, and bringing tallies back."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any, TypeVar

import polars as pl
import pyarrow as pa
from pyspark import StorageLevel, TaskContext, cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from cmgate import __version__
from cmgate.counting.tally import Tallies, merge

Batches = Iterator[pa.RecordBatch]
Item = TypeVar("Item")

# A parcel is a pickled object under a number, by which Spark can route it without looking inside.
PARCELS = "number long, parcel binary"
_ARROW_PARCELS = pa.schema({"number": pa.int64(), "parcel": pa.binary()})
MERGERS = 16  # the most tallies of one kind that reach the driver


def run(
    frame: DataFrame, work: Callable[[Batches], Batches], schema: StructType | str
) -> DataFrame:
    """`mapInArrow`, after a check that the executor has the driver's cmgate."""
    payload = cloudpickle.dumps(work)  # type: ignore[no-untyped-call]
    wanted = f"cmgate {__version__} with Polars {pl.__version__}"

    # Being local, this is pickled by value, and so starts even where cmgate is not installed.
    def task(batches: Iterable[Any]) -> Iterator[Any]:
        if context := TaskContext.get():  # each task would otherwise take all the machine's cores
            os.environ.setdefault("POLARS_MAX_THREADS", str(context.cpus()))
        import polars

        from cmgate import __version__ as version

        found = f"cmgate {version} with Polars {polars.__version__}"
        if found != wanted:  # pickled expressions mean the same only in one version
            raise ImportError(f"they have {found}, and the driver has {wanted}")
        from cmgate.spark.executor_errors import packed

        try:
            yield from pickle.loads(payload)(batches)
        except (Exception, polars.exceptions.PanicException) as error:
            raise packed(error) from None

    return frame.mapInArrow(task, schema)


def parcel(number: int, content: object) -> pa.RecordBatch:
    return pa.record_batch([[number], [pickle.dumps(content)]], schema=_ARROW_PARCELS)


def sent(session: SparkSession, parcels: Iterable[pa.RecordBatch]) -> DataFrame:
    """Parcels from the driver, in their order."""
    rows = [(each["number"][0].as_py(), bytearray(each["parcel"][0].as_py())) for each in parcels]
    return session.createDataFrame(rows, PARCELS)


def opened(batches: Batches) -> Iterator[tuple[int, Any]]:
    for batch in batches:
        for number, content in zip(*batch.columns, strict=True):
            yield number.as_py(), pickle.loads(content.as_buffer())


def tallied(
    frame: DataFrame, work: Callable[[Batches], Iterator[Tallies]], tasks: int | None
) -> Tallies:
    """Merge all that `work` yields: within each task, then among tasks, and last on the driver.

    Tallies are the tasks' output, of which Spark keeps one attempt's, so a retry counts once.
    """
    parcels = run(frame, partial(_merged, work), PARCELS)
    if tasks is None or tasks > MERGERS:
        # By number, since dealing them out in turn can lose or repeat some when a stage is retried.
        parcels = run(parcels.repartition("number"), partial(_merged, _contents), PARCELS)
    return reduce(merge, (pickle.loads(row.parcel) for row in parcels.collect()), {})


def fetched(frame: DataFrame, work: Callable[[Batches], Iterator[Item]]) -> Iterator[Item]:
    """All that `work` yields, in order. The driver holds one task's share at a time."""
    parcels = run(frame, partial(_wrapped, work), PARCELS).persist(StorageLevel.DISK_ONLY)
    try:
        parcels.count()  # fetching alone would run one task after another
        yield from (pickle.loads(row.parcel) for row in parcels.toLocalIterator())
    finally:
        parcels.unpersist()


def _wrapped(work: Callable[[Batches], Iterator[object]], batches: Batches) -> Batches:
    return (parcel(0, item) for item in work(batches))


def _contents(batches: Batches) -> Iterator[Tallies]:
    return (content for _, content in opened(batches))


def _merged(work: Callable[[Batches], Iterator[Tallies]], batches: Batches) -> Batches:
    tallies: Tallies = reduce(merge, work(batches), {})
    if tallies and (context := TaskContext.get()):
        yield parcel(context.partitionId() % MERGERS, tallies)
