"""The CRC-32 that some writers, Spark among them, store with each Parquet page.

Polars ignores it. PyArrow checks it while decoding, so only files that have one are read twice.
"""

from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cmgate.errors import DataError, quoted
from cmgate.tables.fragment import Origin, shown

_NEXT_INTEGER = 0x15  # in Thrift's compact protocol: the next field, which is a 32-bit integer
_BATCH_ROWS = 1 << 18


def has_checksum(page: bytes) -> bool:
    """Whether the page header at the start of these bytes holds a checksum.

    No footer says so. The header starts with three integers, and the checksum is a fourth.
    """
    # A field is a tag and a number. Each ends at its first byte below 0x80.
    tags = bytes(byte for byte in page[:32] if byte < 0x80)[:8:2]
    return tags == bytes([_NEXT_INTEGER]) * 4


def verify_checksums(origin: Origin, columns: Collection[str]) -> None:
    """Raise DataError if a page of these columns does not match its checksum."""
    with (
        pa.OSFile(origin.path) as source,
        pq.ParquetFile(source, page_checksum_verification=True) as file,
    ):
        paths = file.reader.column_paths
        leaves = [leaf for leaf, path in enumerate(paths) if path[0] in columns]
        for group in range(file.num_row_groups):
            if _is_intact(file, group, leaves):
                continue
            leaf = next((at for at in leaves if not _is_intact(file, group, [at])), leaves[0])
            raise DataError(
                f"{shown(origin)} is damaged: column {quoted('.'.join(paths[leaf]))} does not "
                f"match its checksum in row group {group + 1}. Copy or write the file again."
            )


def _is_intact(file: Any, group: int, leaves: list[int]) -> bool:
    """No checksum covers the pages' headers, so their rows must also add up to the footer's."""
    try:
        batches = file.reader.iter_batches(_BATCH_ROWS, [group], leaves, use_threads=False)
        rows = sum(batch.num_rows for batch in batches)
    except (OSError, pa.ArrowInvalid):
        return False
    return bool(rows == file.metadata.row_group(group).num_rows)
