"""A baseline, a label table or a table to estimate from, given in memory rather than as a file."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

import polars as pl

from cmgate.api.arrays import is_frame
from cmgate.errors import CmgateError, ConfigError
from cmgate.result.run_result import RunResult
from cmgate.spark import is_spark_frame
from cmgate.tables.formats.in_memory import open_frame

Function = TypeVar("Function", bound=Callable[..., Any])

_KEYS = ("baseline", "label_table", "estimate_from")


def taking_side_tables(function: Function) -> Function:
    """Each such frame or result is a temporary file for the length of the call."""

    @wraps(function)
    def call(*args: Any, **settings: Any) -> Any:
        tables = {key: _table(settings.get(key)) for key in _KEYS}
        tables = {k: v for k, v in tables.items() if isinstance(v, RunResult) or is_frame(v)}
        if not tables:
            return function(*args, **settings)
        with TemporaryDirectory(prefix="cmgate-") as folder:
            names = {}
            for key, table in tables.items():
                file, given = _saved(table, key, folder), settings[key]
                settings[key] = {**given, "path": file} if isinstance(given, Mapping) else file
                names[file] = f"the {key} {'frame' if is_frame(table) else 'result'}"
            try:
                returned = function(*args, **settings)
            except CmgateError as error:
                error.marked = _renamed(error.marked, names)
                raise
        return _without_files(returned, names) if isinstance(returned, RunResult) else returned

    return cast(Function, call)


def _table(setting: object) -> object:
    return setting.get("path") if isinstance(setting, Mapping) else setting


def _saved(table: Any, key: str, folder: str) -> str:
    if is_spark_frame(table):
        raise ConfigError(f"`{key}` cannot be a Spark frame. Write it out, and give its path.")
    if isinstance(table, RunResult):
        with open(os.path.join(folder, f"{key}.json"), "w", encoding="utf-8") as saved:
            saved.writelines(table.json_pieces())
        return saved.name
    file, opened = os.path.join(folder, f"{key}.parquet"), open_frame(table)
    storable = [name for name, dtype in opened.schema.items() if dtype != pl.Object]
    opened.scan(storable).frame.sink_parquet(file)
    return file


def _renamed(text: str, names: Mapping[str, str]) -> str:
    for file, name in names.items():
        text = text.replace(file, name)
    return text


def _without_files(result: RunResult, names: Mapping[str, str]) -> RunResult:
    """The files are gone, so the result does not name them, and no command can read them."""
    run = result.run.copy()
    if baseline := run.get("baseline"):
        run["baseline"] = _renamed(baseline, names)
    return replace(
        result,
        run=run,
        checks=result.checks.with_columns(command=pl.lit(None, pl.String)),
        warnings=[type(text)(_renamed(text, names)) for text in result.warnings],
    )
