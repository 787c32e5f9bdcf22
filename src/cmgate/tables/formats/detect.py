"""Telling a file's format from its first bytes, and opening it."""

import os
import re
from collections.abc import Collection
from dataclasses import replace

from cmgate.expressions.names import folded
from cmgate.tables.formats import arrow, parquet, text
from cmgate.tables.formats.json_lines import JsonFragment
from cmgate.tables.formats.options import ReadOptions
from cmgate.tables.fragment import Fragment, Location, unreadable
from cmgate.tables.scratch import Scratch

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
ARROW_ENDINGS = (".arrow", ".arrows", ".feather", ".ipc")
JSON_LINES_ENDINGS = (".jsonl", ".ndjson")
DELIMITED_ENDINGS = (".csv", ".tsv", ".tab", ".psv")
TABLE_ENDINGS = frozenset(
    (*PARQUET_ENDINGS, *ARROW_ENDINGS, *JSON_LINES_ENDINGS, *DELIMITED_ENDINGS)
) | {".xlsx", ".xls", ".orc", ".avro"}
HEAD_BYTES = 4096

_COMPRESSED = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bz2"}
_FOREIGN = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\xfd7zXZ": "compressed with xz",
    b"ORC\n": "an ORC file",
    b"ORC\x11": "an ORC file",
    b"Obj\x01": "an Avro file",
    b"SQLite format": "an SQLite database",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"\x89HDF": "an HDF5 file",
    b"%PDF": "a PDF document",
    b"PARE\x00": "encrypted Parquet",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
MAGIC_NUMBERS = (parquet.MAGIC, arrow.FILE_MAGIC, arrow.STREAM_MAGIC, *_COMPRESSED)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')


def ending(name: str) -> str:
    """A file's ending in lower case, not counting that of its compression."""
    return os.path.splitext(re.sub(r"\.(gz|gzip|zst|bz2)$", "", name.lower()))[1]


def head_of(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(HEAD_BYTES)


class Reader:
    """Opens the local files of one table."""

    def __init__(
        self, wanted: Collection[str], options: ReadOptions | str | None, tags: bool = False
    ) -> None:
        self.options = options if isinstance(options, ReadOptions) else ReadOptions(options)
        self.tags = tags or bool(self.options.tag_columns)
        self.wanted = {folded(name) for name in wanted}
        self.encoding = self.options.encoding
        self.scratch = Scratch()
        self._schemas: parquet.Schemas = {}

    def open(self, location: Location) -> Fragment:
        head = head_of(location.path)
        if codec := next((c for magic, c in _COMPRESSED.items() if head.startswith(magic)), None):
            location = replace(location, path=self._decompressed(location.path, codec))
            head = head_of(location.path)
        if not head:
            raise unreadable(location, "it is empty (0 bytes)", "Check the job that writes it.")
        if head.startswith(parquet.MAGIC):
            return parquet.open_parquet(location, head, self._schemas)
        if head.startswith(arrow.FILE_MAGIC):
            return arrow.ArrowFragment(location, location.path)
        if head.startswith(arrow.STREAM_MAGIC):
            return arrow.open_stream(location, self.scratch.path())
        if kind := next((k for magic, k in _FOREIGN.items() if head.startswith(magic)), None):
            raise unreadable(location, f"it is {kind}", "Give the table as CSV or Parquet.")
        if ending(location.name) in PARQUET_ENDINGS + ARROW_ENDINGS:
            kind = "Parquet" if ending(location.name) in PARQUET_ENDINGS else "Arrow"
            raise unreadable(location, f"it is damaged, or not {kind} as its name says")
        return self._open_text(location, head)

    def _open_text(self, location: Location, head: bytes) -> Fragment:
        codec = text.codec_of(head, self.encoding)
        start = _JSON.match(head.decode(codec, "replace"))
        is_json = start is not None or ending(location.name) in (*JSON_LINES_ENDINGS, ".json")
        if codec != "utf-8" and (is_json or codec != "utf-8-sig"):
            location = replace(location, path=text.as_utf8(location, codec, self.scratch))
        if is_json:
            return JsonFragment(location, bool(start and start[1]), self.scratch)
        from cmgate.tables.formats.delimited import DelimitedFragment  # most runs read none

        return DelimitedFragment(location, self.wanted, self.scratch, self.tags)

    def _decompressed(self, path: str, codec: str) -> str:
        import pyarrow

        with pyarrow.CompressedInputStream(pyarrow.OSFile(path), codec) as stream:
            return self.scratch.copy(stream)
