"""Writers of small Delta and Iceberg tables, also of features that their libraries lack."""

import json
import os
import struct
import uuid
import zlib
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.typedef import Record
from pyroaring import BitMap


def add_to_delta_log(table, *actions):
    log = Path(table, "_delta_log")
    version = len(list(log.glob("*.json")))
    (log / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def delta_protocol(*features):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": features, "writerFeatures": features}}


def delete_by_vector(table, positions, version=0):
    """Delete rows of the file that a version of a Delta table added, as Databricks does."""
    lines = Path(table, "_delta_log", f"{version:020}.json").read_text().splitlines()
    added = next(action["add"] for action in map(json.loads, lines) if "add" in action)
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + BitMap(positions).serialize()
    path = Path(table, f"deletion_vector_{version}.bin").absolute()
    size, checksum = struct.pack(">I", len(bitmap)), struct.pack(">I", zlib.crc32(bitmap))
    path.write_bytes(b"\x01" + size + bitmap + checksum)
    vector = {
        "storageType": "p",
        "pathOrInlineDv": path.as_uri(),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": len(positions),
    }
    add_to_delta_log(
        table,
        delta_protocol("deletionVectors"),
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector}},
    )


def iceberg_table(folder, *frames, partition_by=None):
    """A table in `folder`, with a file for each frame. Its catalogue is in memory."""
    location = f"file://{os.path.abspath(folder)}"
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=location)
    catalog.create_namespace("ml")
    arrows = [pl.DataFrame(frame).to_arrow() for frame in frames]
    table = catalog.create_table("ml.scores", arrows[0].schema, location=location)
    if partition_by:
        table.update_spec().add_identity(partition_by).commit()
    for arrow in arrows:
        table.append(arrow)
    return table


def delete_by_file(table, positions, monkeypatch, content=DataFileContent.POSITION_DELETES):
    """Delete rows of an Iceberg table's one file by a delete file, as Spark and Flink do."""
    (task,) = table.scan().plan_files()
    path = f"{table.location()}/data/{uuid.uuid4()}-deletes.parquet"
    fields = [
        pa.field("file_path", pa.string(), False, {"PARQUET:field_id": "2147483546"}),
        pa.field("pos", pa.int64(), False, {"PARQUET:field_id": "2147483545"}),
    ]
    rows = pa.table([[task.file.file_path] * len(positions), positions], schema=pa.schema(fields))
    pq.write_table(rows, path.removeprefix("file://"))
    deletes = DataFile.from_args(
        content=content,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=len(positions),
        file_size_in_bytes=os.path.getsize(path.removeprefix("file://")),
    )
    deletes.spec_id = 0
    with monkeypatch.context() as patch:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
            snapshot.append_data_file(deletes)
