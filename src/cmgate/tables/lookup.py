"""Asking whether an input is there, and reading a saved result, on this machine or at a URL."""

import glob
import os

import polars as pl

from cmgate.storage.location import Location
from cmgate.storage.saved_results import is_result


def exists(location: Location) -> bool:
    """Whether anything is there. If that cannot be known, it is a DataError and never False."""
    if location.is_stream or location.is_url:
        return True
    return os.path.exists(location.path) or bool(glob.glob(location.path, recursive=True))


def read_bytes(location: Location) -> bytes:
    """The content of one file or object."""
    if location.is_url:
        lines = pl.scan_lines(location.path, glob=False).collect().to_series()
        return "\n".join(lines).encode()
    with open(location.path, "rb") as file:
        return file.read()


def saved_result(location: Location) -> bytes | None:
    """The content, if it is a result that cmgate saved; None if it may be a table."""
    if not location.safe.lower().endswith(".json") or location.is_glob:
        return None
    if not location.is_url and not os.path.isfile(location.path):
        return None
    content = read_bytes(location)
    return content if is_result(content) else None
