"""Where files are kept: this machine, a cloud's buckets, or a web server."""

from typing import Any

from cmgate.storage.location import Location
from cmgate.tables.stores.disk import Disk
from cmgate.tables.stores.store import Store


def store_of(path: str) -> Store:
    """A new view of the store that holds this path or URL. It lists each folder only once."""
    if "://" not in path or not (location := Location(path)).is_url:
        return Disk()
    if location.is_web:
        from cmgate.tables.stores.web import WebServer

        return WebServer()
    from cmgate.tables.stores.bucket import Bucket

    return Bucket(location)


def open_file(path: str) -> Any:
    """A seekable PyArrow file. At a URL, each read is a request."""
    return store_of(path).open(path)


def polars_options(path: str) -> dict[str, Any]:
    """The arguments with which a Polars scan uses the store's endpoint and identity."""
    return store_of(path).polars_options()
