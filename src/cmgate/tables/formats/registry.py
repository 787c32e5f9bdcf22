"""The file formats. A new one takes a module with `open_file`, and a line in `FORMATS`."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from cmgate.tables.fragment import Fragment, Origin

if TYPE_CHECKING:
    from cmgate.tables.formats.detect import Reader


@dataclass(frozen=True)
class FileFormat:
    name: str
    module: str  # in this package; a run imports only those that it uses
    endings: tuple[str, ...]  # that promise a table, so a folder's reader never skips the file
    magic: tuple[bytes, ...] = ()  # the bytes that a file starts with; text has none

    def open(self, origin: Origin, head: bytes, reader: "Reader") -> Fragment:
        module = import_module(f"{__package__}.{self.module}")
        fragment: Fragment = module.open_file(origin, head, reader)
        return fragment


ZIP = b"PK\x03\x04"
PARQUET = FileFormat("Parquet", "parquet", (".parquet", ".parq", ".pq"), (b"PAR1",))
JSON = FileFormat("JSON", "json_lines", (".jsonl", ".ndjson"))
DELIMITED = FileFormat("CSV", "delimited", (".csv", ".tsv", ".tab", ".psv"))
FORMATS = (
    PARQUET,
    FileFormat(
        "Arrow", "arrow", (".arrow", ".arrows", ".feather", ".ipc"), (b"ARROW1", b"\xff" * 4)
    ),
    FileFormat(
        "Excel",
        "excel",
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        (ZIP, b"\xd0\xcf\x11\xe0"),
    ),
    JSON,
    DELIMITED,
)

# Files that people take for tables, and that cmgate refuses by name.
FOREIGN = {
    b"\xfd7zXZ": "compressed with xz",
    b"ORC\n": "an ORC file",
    b"ORC\x11": "an ORC file",
    b"Obj\x01": "an Avro file",
    b"FEA1": "a Feather 1 file",
    b"SQLite format": "an SQLite database",
    b"\x80\x04\x95": "a Python pickle",
    b"\x80\x05\x95": "a Python pickle",
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"%PDF": "a PDF document",
    b"PARE\x00": "encrypted Parquet",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
FOREIGN_ENDINGS = (".orc", ".avro")
