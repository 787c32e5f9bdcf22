"""Objects in S3, GCS and Azure, all through Polars and the credentials that it finds."""

import fnmatch
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl
from polars.io._expand_paths import _expand_paths

from cmgate.errors import DataError
from cmgate.storage import bystanders
from cmgate.storage.redaction import redact
from cmgate.tables import delta, folders
from cmgate.tables.formats import arrow, detect, parquet
from cmgate.tables.fragment import READ_ERRORS, Fragment, Origin, reading, shown
from cmgate.tables.partitions import partition_of

_FIX = "Check the address, the credentials in the environment, and that the object is whole."
_TEXT = (*detect.DELIMITED_ENDINGS, *detect.JSON_LINES_ENDINGS, ".json", ".txt")
_REQUESTS = 16


class RemoteFiles:
    """Opens URLs, each object once however often it is named."""

    def __init__(self, reader: detect.Reader) -> None:
        self.files: set[str] = set()
        self._reader = reader

    def open(self, url: str) -> Iterator[Fragment]:
        given = _location(url)
        with reading(given, _FIX):
            found = [given] if url.lower().startswith("http") else self._find(given)
        new = [location for location in found if location.path not in self.files]
        self.files.update(location.path for location in new)
        with ThreadPoolExecutor(_REQUESTS) as pool:
            yield from pool.map(self._open_object, new)

    def _find(self, given: Origin) -> list[Origin]:
        """Objects, and the folders of Delta tables, with a final slash."""
        url = given.path.rstrip("/")
        for pattern in _readings(url):
            if listed := _list(pattern):
                break
        is_glob = pattern != _everything_in(url)
        base = re.split(r"[*?]", url)[0].rpartition("/")[0] if is_glob else url
        listed += _empty_objects(base, url if is_glob else None) if listed else []
        logs = {path.partition(f"/{delta.LOG}/")[0] for path in listed if f"/{delta.LOG}/" in path}
        if url in logs:
            return [_location(f"{url}/")]
        paths = [
            path
            for path in sorted(listed)
            if not any(bystanders.is_hidden(name) for name in path[len(base) :].split("/"))
        ]
        if root := next(iter(sorted(logs)), None) or _delta_above(
            paths if is_glob else [f"{url}/"]
        ):
            raise delta.inside_delta(given, redact(root))
        if not listed and not re.search(r"[*?]|/$", given.path):
            return [given]
        locations = [_location(path) for path in paths]
        kept = folders.tables_among(locations, self._reader.wanted, _head)
        if not kept:
            raise DataError(f"{shown(given)} holds no table. Check the address.")
        return kept

    def _open_object(self, location: Origin) -> Fragment:
        ending = detect.ending(location.name)
        with reading(location, _FIX):
            if location.path.endswith("/"):
                return delta.open_delta(location)
            if ending in detect.ARROW_ENDINGS:
                return arrow.ArrowFragment(location, location.path)
            if ending not in _TEXT:
                return parquet.open_remote_parquet(location)
            copy = self._reader.scratch.path()
            lines = pl.scan_lines(location.path, glob=False)
            lines.sink_csv(copy, include_header=False, quote_style="never")
            return self._reader.open(replace(location, path=copy))


def _location(url: str) -> Origin:
    return Origin(redact(url), url, partition_of(url.partition("?")[0].rstrip("/")))


def _readings(url: str) -> list[str]:
    """The patterns that an address may stand for. As on disk, brackets are literal first."""
    literal = [_literal(url)] if re.search(r"[*?]", url) else []
    pattern = [url] if "[" in url else []
    return [*literal, _everything_in(url), *pattern]


def _everything_in(url: str) -> str:
    return f"{_literal(url)}/**/*"


def _literal(url: str) -> str:
    return re.sub(r"[\[\]]", r"[\\\g<0>]", url)


def _empty_objects(folder: str, pattern: str | None) -> list[str]:
    """The objects of 0 bytes in an S3 folder, which Polars does not list."""
    scheme, _, key = folder.partition("://")
    if scheme not in ("s3", "s3a"):
        return []
    from pyarrow import fs

    try:
        store = fs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))
        found = store.get_file_info(fs.FileSelector(key, recursive=True))
    except OSError:
        return []  # PyArrow knows fewer sources of credentials than Polars
    urls = [f"{scheme}://{each.path}" for each in found if each.is_file and not each.size]
    if pattern is None:
        return urls
    at_any_depth = "**" in pattern
    return [
        url
        for url in fnmatch.filter(urls, pattern.replace("**/", "*"))
        if at_any_depth or url.count("/") == pattern.count("/")
    ]


def _list(pattern: str) -> list[str]:
    return _expand_paths(pattern).collect().to_series().to_list()


def _head(location: Origin) -> bytes:
    """An object's first lines if it is text, and otherwise the start of a Parquet file."""
    if detect.ending(location.name) not in _TEXT:
        return parquet.MAGIC
    with reading(location, _FIX):
        lines = pl.scan_lines(location.path, glob=False, n_rows=20).collect().to_series()
    return "\n".join(lines).encode()[: detect.HEAD_BYTES]


def _delta_above(paths: list[str]) -> str | None:
    """The Delta table that holds any of these objects."""
    above = {path[: slash.start()] for path in paths for slash in re.finditer(r"(?<![:/])/", path)}
    for folder in sorted(above):
        if "=" in folder.rpartition("/")[2]:
            continue
        try:
            if _list(f"{_literal(folder)}/{delta.LOG}/*.json"):
                return folder
        except READ_ERRORS:
            continue  # credentials often reach only a prefix
    return None
