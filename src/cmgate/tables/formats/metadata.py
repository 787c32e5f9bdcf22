"""What pandas and Hugging Face keep in the metadata of an Arrow schema."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Metadata = Mapping[bytes, bytes] | None
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class RangeIndex:
    """A named index that pandas stores as a rule, not as a column."""

    name: str
    values: range


def range_index(metadata: Metadata, rows: int) -> RangeIndex | None:
    """The index, unless the rows were filtered or split since pandas described them."""
    text = (metadata or {}).get(b"pandas", b"")
    if b'"range"' not in text:
        return None
    try:
        (index,) = json.loads(text)["index_columns"]
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
    except _MALFORMED:
        return None
    return RangeIndex(str(name), values) if name is not None and len(values) == rows else None


def class_labels(metadata: Metadata) -> dict[str, tuple[str, ...]]:
    """The names of the classes 0, 1, 2... in each column of ClassLabel, or of lists of it."""
    try:
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        return {name: names for name, each in features.items() if (names := _names(each))}
    except _MALFORMED:
        return {}


def _names(feature: Any) -> tuple[str, ...]:
    if isinstance(feature, list):
        return _names(feature[0])
    if feature.get("_type") == "ClassLabel":
        return tuple(map(str, feature.get("names") or ()))
    return _names(feature["feature"]) if "_type" in feature and "feature" in feature else ()
