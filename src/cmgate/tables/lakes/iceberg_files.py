"""Finding an Iceberg table's files without a catalogue."""

import re
from typing import Any, NoReturn

from pyiceberg.io import FileIO, InputFile
from pyiceberg.serializers import FromInputFile
from pyiceberg.table.metadata import TableMetadata

from cmgate.errors import DataError
from cmgate.tables.fragment import Origin, shown
from cmgate.tables.lakes.recognise import ICEBERG, ICEBERG_METADATA
from cmgate.tables.stores import open_file, store_of
from cmgate.tables.stores.store import Store

_HINT = "version-hint.text"


def current_metadata(store: Store, origin: Origin) -> tuple[str, TableMetadata]:
    """The metadata file that was named, or else the folder's newest, and its content.

    Only a catalogue knows for certain which is current, so any doubt is an error.
    """
    if ICEBERG_METADATA.fullmatch(store.split(origin.path)[1]):
        return origin.path, _read(origin.path)
    folder = store.join(origin.path, ICEBERG.log)
    listing = store.listing(folder)
    versions: dict[int, list[str]] = {}
    for match in filter(None, map(ICEBERG_METADATA.fullmatch, listing)):
        versions.setdefault(int(match[1] or match[2]), []).append(match[0])
    newest = versions[max(versions)]
    if _HINT in listing:
        hint = store.read(store.join(folder, _HINT)).decode().strip()
        if not hint.isdecimal():
            newest = [name for name in newest if name.startswith(hint)]
        elif int(hint) > max(versions):
            raise _in_doubt(origin, f"{_HINT} names version {int(hint)}, which is not there")
        if not newest:
            raise _in_doubt(origin, f"{_HINT} does not name the newest metadata file")
    if len(newest) > 1:
        raise _in_doubt(origin, f"both {newest[0]} and {newest[1]} could be the newest")
    path = store.join(folder, newest[0])
    metadata = _read(path)
    # A table that is dropped and made again in the same folder counts from the start.
    rivals = (name for names in versions.values() if len(names) > 1 for name in names)
    if any(_read(store.join(folder, name)).table_uuid != metadata.table_uuid for name in rivals):
        raise _in_doubt(origin, "its folder holds the metadata of two tables")
    return path, metadata


def _read(path: str) -> TableMetadata:
    # PyIceberg knows a compressed file by one of its two names.
    name = re.sub(r"\.metadata\.json\.gz$", ".gz.metadata.json", path)
    return FromInputFile.table_metadata(_Input(name, path))


def _in_doubt(origin: Origin, cause: str) -> DataError:
    return DataError(
        f"The current version of the Iceberg table {shown(origin)} is in doubt: {cause}. Name the"
        " metadata file that its catalogue points to, or use Spark and --table."
    )


class TableFiles(FileIO):
    """PyIceberg's way to the files: through cmgate's stores, and so with their credentials.

    The metadata names files by their whole paths. Those of a table that was copied or moved are
    read from where it is now.
    """

    def __init__(self, written_at: str, found_at: str) -> None:
        super().__init__()
        self._written_at, self._found_at = _plain(written_at).rstrip("/"), found_at

    def path(self, location: str) -> str:
        path = _plain(location)
        if path.startswith(f"{self._written_at}/"):
            return self._found_at + path.removeprefix(self._written_at)
        return path

    def new_input(self, location: str) -> InputFile:
        return _Input(location, self.path(location))

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("cmgate only reads")

    def delete(self, location: Any) -> NoReturn:
        raise PermissionError("cmgate only reads")


def _plain(location: str) -> str:
    """One spelling for each place. Iceberg does not percent-encode its locations."""
    return re.sub(r"^s3[an]://", "s3://", re.sub(r"^file:(//)?", "", location))


class _Input(InputFile):
    def __init__(self, location: str, path: str) -> None:
        super().__init__(location)
        self._path = path

    def __len__(self) -> int:
        with open_file(self._path) as file:
            return int(file.size())

    def exists(self) -> bool:
        return store_of(self._path).kind(self._path) is not None

    def open(self, seekable: bool = True) -> Any:
        return open_file(self._path)
