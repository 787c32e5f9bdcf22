"""Telling a result that cmgate saved from any other JSON, such as a table."""

import json
import re

_AS_WRITTEN = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\{\s*"schema_version":\s*\d+,\s*"name":\s*(?:null|"(?:[^"\\]|\\.)*"),'
    rb'\s*"status":\s*"\w+",\s*"error":\s*(?:null,\s*"warnings":\s*\[|\{)'
)


def is_result(content: bytes) -> bool:
    """Whether these bytes are a saved result.

    The first few thousand bytes are enough for a result as cmgate wrote it. One whose keys another
    tool has reordered is recognised only from the whole file.
    """
    if _AS_WRITTEN.match(content):
        return True
    if b'"schema_version"' not in content:
        return False
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        return False
    return (
        isinstance(document, dict)
        and isinstance(document.get("schema_version"), int)
        and isinstance(document.get("run"), dict)
        and "status" in document
    )
