"""A call's data and settings as the pipeline takes them: one table, and the names of its columns.

`audit(y_true, y_pred, by={"country": countries})` becomes a frame with three columns.
"""

import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from cmgate.api.arrays import ArrayColumns, is_array, is_frame, named_arrays
from cmgate.errors import ConfigError, DataError, quoted

_ROLES = ("label", "prediction", "weight", "count", "id", "cluster", "baseline_prediction")
_SCORES = ("score", "baseline_score")
_TAKE_NAME_LISTS = ("id", "cluster", "by")


def tabled(data: Any, given: Mapping[str, Any], config: object) -> tuple[object, dict[str, Any]]:
    """The table, with a column for each array among the settings; and settings that name them."""
    settings = {key: value for key, value in given.items() if value is not None}
    if is_array(data) and "label" not in settings and not _are_paths(data, settings):
        data, settings = None, {"label": data} | settings
    table = _Table(data)
    # Lists that may be names come last, when the number of rows is known.
    for key, value in sorted(settings.items(), key=lambda item: item[0] in _TAKE_NAME_LISTS):
        if key in _SCORES:
            settings[key] = table.scores(key, value)
        elif key in _ROLES and table.are_values(key, value):
            settings[key] = table.add(key, value)
        elif key == "by":
            settings[key] = table.slicings(value)
        elif key != "schema":
            settings[key] = _plain(value)
    if data is None and config is None and not {"classes", "class_names"} & settings.keys():
        settings["classes"] = table.classes_of_vector(settings)
    return table.finished(), settings


def _are_paths(data: Any, settings: Mapping[str, Any]) -> bool:
    """A list of text is paths, unless the model's outputs are arrays too."""
    outputs = [settings.get("prediction"), settings.get("score")]
    if any(is_array(output) or is_frame(output) or _holds_arrays(output) for output in outputs):
        return False
    if isinstance(data, list | tuple) and all(isinstance(p, str | os.PathLike) for p in data):
        return True
    raise ConfigError(
        f"The data is a {type(data).__name__} of values. If these are the labels, give the"
        " predictions too: audit(y_true, y_pred), or audit(y_true, score=scores)."
    )


def _holds_arrays(value: object) -> bool:
    return isinstance(value, Mapping) and any(map(is_array, value.values()))


def _plain(value: Any) -> Any:
    """NumPy's values, such as `model.classes_`, as Python's own."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, pl.Series):
        return value.to_list()
    return value.tolist() if hasattr(value, "tolist") else value


class _Table:
    """The caller's data, if any, and the arrays that are added to it."""

    def __init__(self, data: Any) -> None:
        self._data, self._arrays = data, ArrayColumns()
        self._has_names = data is not None
        if isinstance(data, Mapping):
            if not data:  # which must not come to mean the gate's own data
                raise DataError("The data is an empty dict. Give it an array for each column.")
            self._data = None
            for name, values in data.items():
                self._arrays.add(str(name), values)

    def are_values(self, key: str, value: Any) -> bool:
        """As against the names of columns."""
        if not (is_array(value) or is_frame(value)):
            return False
        if key not in _TAKE_NAME_LISTS or not isinstance(value, list | tuple):
            return True
        sizes = {len(series) for series in self._arrays.series.values()}
        if not self._has_names and sizes == {len(value)}:
            return not any(map(is_array, value))
        return not all(isinstance(item, str) or is_array(item) for item in value)

    def add(self, name: str, values: Any) -> str:
        """Returns the name of the new column. It never replaces one of the caller's."""
        while name in self._arrays.series or name in self._own_columns():
            name += "_array"
        self._arrays.add(name, values)
        return name

    def scores(self, key: str, value: Any) -> Any:
        if _holds_arrays(value) or is_frame(value):
            columns = named_arrays(value).items()
            return {
                _plain(name): self.add(f"{key}_{name}", scores) if is_array(scores) else scores
                for name, scores in columns
            }
        return self.add(key, value) if is_array(value) else _plain(value)

    def slicings(self, by: Any) -> Any:
        if isinstance(by, Mapping) or is_frame(by):
            return [[self.add(str(name), values)] for name, values in named_arrays(by).items()]
        if self.are_values("by", by):
            return [[self._add_segment(by)]]
        if not isinstance(by, list | tuple):
            return by
        return [
            [self._add_segment(item)] if self.are_values("by", item) else self._crossed(item)
            for item in by
        ]

    def _crossed(self, item: Any) -> Any:
        if not isinstance(item, list | tuple):
            return item
        return [self._add_segment(each) if is_array(each) else each for each in item]

    def _add_segment(self, values: Any) -> str:
        return self.add(str(getattr(values, "name", None) or "segment"), values)

    def classes_of_vector(self, settings: Mapping[str, Any]) -> list[object] | None:
        """As in scikit-learn, the columns of a matrix of scores follow the sorted labels."""
        label, prediction, score = (
            self._arrays.series.get(str(settings.get(role)))
            for role in ("label", "prediction", "score")
        )
        if label is None or score is None or label.dtype.is_nested():
            return None
        first = next(iter(score.drop_nulls()), None)
        if not (isinstance(first, pl.Series) and first.dtype.is_numeric()):
            return None
        unused = {None, *settings.get("missing_values", ()), *settings.get("abstain", ())}
        found = set(label.unique()) - unused
        if len(found) < len(first) and prediction is not None:
            found |= set(prediction.unique()) - unused if prediction.dtype == label.dtype else set()
        classes = sorted(found)
        is_positions = classes == list(range(len(classes)))
        return classes if len(classes) == len(first) and not is_positions else None

    def finished(self) -> object:
        data, added = self._data, self._arrays.series
        if not added:
            return data
        if data is None:
            return pl.DataFrame(added)
        if isinstance(data, pl.DataFrame):
            self._arrays.align("the frame", data, data.height)
            return data.hstack(list(added.values()))
        if hasattr(type(data), "assign"):
            from pandas.arrays import ArrowExtensionArray

            self._arrays.align("the frame", data, len(data))
            return data.assign(**{n: ArrowExtensionArray(s.to_arrow()) for n, s in added.items()})
        raise ConfigError(
            f"{quoted(next(iter(added)))} is an array, and the data is a {type(data).__name__}."
            " Arrays go with other arrays, or with a Polars or pandas DataFrame."
            " Otherwise, give the name of a column."
        )

    def _own_columns(self) -> list[object]:
        is_eager = isinstance(self._data, pl.DataFrame) or hasattr(type(self._data), "assign")
        return list(self._data.columns) if is_eager else []
