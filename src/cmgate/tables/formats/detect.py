"""Telling a file's format from its first bytes, and opening it."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from cmgate.expressions.names import folded
from cmgate.tables.formats import text
from cmgate.tables.formats.options import ReadOptions, stored_names
from cmgate.tables.formats.registry import (
    DELIMITED,
    FOREIGN,
    FOREIGN_ENDINGS,
    FORMATS,
    JSON,
    PARQUET,
    ZIP,
    FileFormat,
)
from cmgate.tables.fragment import Fragment, Origin, unreadable
from cmgate.tables.scratch import Scratch

HEAD_BYTES = 4096
TABLE_ENDINGS = frozenset(FOREIGN_ENDINGS).union(*(each.endings for each in FORMATS))

_COMPRESSED = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
}
# Not zip, which workbooks share with the models that are saved beside their predictions.
_TABLE_STARTS = (*_COMPRESSED, *(m for each in FORMATS for m in each.magic if m != ZIP))
_JSON_START = re.compile(r'\s*((\[\s*)?\{\s*["}]|\[\s*\[)')


def ending(name: str) -> str:
    """A file's ending in lower case, not counting that of its compression."""
    return os.path.splitext(re.sub(r"\.(gz|gzip|zst|bz2)$", "", name.lower()))[1]


def _head(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(HEAD_BYTES)


class Reader:
    """Opens the files of one table."""

    def __init__(self, wanted: Collection[str], options: ReadOptions) -> None:
        """`wanted` are the names that the run looks for, such as `label` or `meta.region`."""
        self.options = options
        self.wanted = stored_names(wanted)
        self.scratch = Scratch()
        self.schemas: dict[object, Any] = {}  # so that files with the same columns share one

    def open(self, origin: Origin) -> Fragment:
        """A local file, in any format."""
        head = _head(origin.path)
        if codec := next((c for magic, c in _COMPRESSED.items() if head.startswith(magic)), None):
            origin = replace(origin, path=self._decompressed(origin.path, codec))
            head = _head(origin.path)
        if not head:
            raise unreadable(origin, "it is empty (0 bytes)", "Check the job that writes it.")
        if found := _binary_format(origin, head):
            return found.open(origin, head, self)
        codec = text.codec_of(head, self.options.encoding)
        is_json = ending(origin.name) in (*JSON.endings, ".json") or bool(
            _JSON_START.match(head.decode(codec, "replace"))
        )
        if codec != "utf-8" and (is_json or codec != "utf-8-sig"):
            origin = replace(origin, path=text.as_utf8(origin, codec, self.scratch))
        return (JSON if is_json else DELIMITED).open(origin, head, self)

    def open_remote(self, origin: Origin) -> Fragment:
        """A Parquet object, of which only the footer is fetched now."""
        return PARQUET.open(origin, b"", self)

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts with these bytes looks like a part of the table."""
        if head.startswith(_TABLE_STARTS):
            return True
        top = folded(head.replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff \r\n"))
        if top.startswith(("{", "[")):
            # Below the first line of an object, only a list or an object can be a column.
            columns = " ".join(re.findall(r'"columns": ?\[[^\]]*|"[^"]*": ?[\[{]', top))
            rows = top if top.startswith("[") else top.partition("\n")[0] + columns
            return any(f'"{name}"' in rows for name in self.wanted)
        from cmgate.tables.formats.header import find_header

        header = find_header(top, self.wanted, self.options.header)
        if header is None:
            return False
        return header.fits if header.given else header.matches(self.wanted) > 0

    def _decompressed(self, path: str, codec: str) -> str:
        import pyarrow

        with pyarrow.CompressedInputStream(pyarrow.OSFile(os.fsencode(path)), codec) as stream:
            return self.scratch.copy(stream)


def _binary_format(origin: Origin, head: bytes) -> FileFormat | None:
    """The format that the first bytes show; None for text."""
    if found := next((each for each in FORMATS if head.startswith(each.magic)), None):
        return found
    if kind := next((kind for magic, kind in FOREIGN.items() if head.startswith(magic)), None):
        raise unreadable(origin, f"it is {kind}", "Give the table as CSV or Parquet.")
    suffix = ending(origin.name)
    # Many programs export text under the name .xls.
    named = (each for each in FORMATS if each.magic and suffix in each.endings and suffix != ".xls")
    if promised := next(named, None):
        raise unreadable(origin, f"it is damaged, or not {promised.name} as its name says")
    return None
