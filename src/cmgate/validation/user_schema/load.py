"""Getting a `DataFrameSchema` from a file, a model or a schema."""

import json
import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandera.polars as pa
from ruamel.yaml import YAML

from cmgate.errors import ConfigError, quoted, suggestion
from cmgate.validation.importing import leaving_no_trace

_READERS = {"polars_dataframe": "pandera.io.polars_io", "dataframe": "pandera.io.pandas_io"}
_LIBRARIES = ("pandera.api.polars.container", "pandera.api.pandas.container")
_SHARED_KEYS = "name title description metadata dtype coerce unique checks report_duplicates"
_COLUMN_KEYS = f"{_SHARED_KEYS} drop_invalid_rows nullable required regex default on_missing"
_SCHEMA_KEYS = (
    f"{_SHARED_KEYS} drop_invalid_rows schema_type version api dataframe_library columns index"
    " multiindex strict ordered unique_column_names add_missing_columns on_missing_columns"
)


def load_schema(given: Any) -> Any:
    """A `DataFrameSchema`, for Polars or for pandas."""
    schema = given
    if isinstance(given, str | os.PathLike):
        schema = _from_file(os.fspath(given))
    elif isinstance(given, type) and hasattr(given, "to_schema"):
        try:
            schema = given.to_schema()
        except Exception as error:  # the model is the user's, and may raise anything
            raise ConfigError(f"Pandera cannot use the schema {given.__name__}: {error}") from None
    if not any(kind.__module__ in _LIBRARIES for kind in type(schema).__mro__):
        raise ConfigError(
            f"`schema` is a {type(given).__name__}, but must be a file that Pandera wrote, or a"
            " DataFrameModel or DataFrameSchema for Polars or pandas."
        )
    return schema


def _from_file(path: str) -> Any:
    if find_spec("pandas") is None:
        raise ConfigError(
            "Pandera needs pandas to read a schema file. Install the extra cmgate[schema] with:"
            " pip install pandas pyyaml"
        )
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        is_json = path.lower().endswith(".json")
        document = json.loads(text) if is_json else YAML(typ="safe", pure=True).load(text)
        if problem := next(_problems(document), None):
            raise ValueError(problem)
        with leaving_no_trace():
            reader = import_module(_READERS[document.get("schema_type", "dataframe")])
            return reader.deserialize_schema(document)
    except Exception as error:  # Pandera's readers raise errors of every kind
        cause = error.strerror if isinstance(error, OSError) else " ".join(str(error).split())
        raise ConfigError(
            f"Cannot read the schema {path}: {str(cause).rstrip('.')[:300]}."
            " It must be a file as Pandera's to_yaml or to_json writes it."
        ) from None


def _problems(document: Any) -> Iterator[str]:
    """Pandera passes over what it does not know, so a misspelt check would never fail."""
    if not isinstance(document, Mapping) or not (document.get("columns") or document.get("checks")):
        yield "it has no columns and no checks"
        return
    if (kind := document.get("schema_type", "dataframe")) not in _READERS:
        yield f"it is a schema of the type {quoted(kind)}, and not for Polars or pandas"
    yield from _unknown(document, _SCHEMA_KEYS.split(), "it")
    columns = document.get("columns") or {}
    checks = [*pa.Check.CHECK_FUNCTION_REGISTRY, *pa.Check.REGISTERED_CUSTOM_CHECKS]
    checks += ["eq", "ne", "gt", "ge", "lt", "le", "between"]
    for name, column in columns.items() if isinstance(columns, Mapping) else enumerate(columns):
        # Beside a list of `checks`, Pandera reads no check as a key of its own.
        known = _COLUMN_KEYS.split() + (checks if column.get("checks") is None else [])
        yield from _unknown(column, known, f"column {quoted(name)}")


def _unknown(section: Mapping[str, object], known: list[str], where: str) -> Iterator[str]:
    for key in section:
        if key not in known:
            hint = suggestion(key, known).replace(" Did you mean", " (perhaps").replace("?", ")")
            yield f"{where} has the key {quoted(key)}, which Pandera would ignore{hint}"
