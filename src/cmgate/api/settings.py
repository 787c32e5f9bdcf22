"""The keywords that every function of the API takes, with their types, for editors to complete."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, Protocol, TypedDict, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...


class SupportsJson(Protocol):
    def to_json(self) -> str: ...


Values = Sequence[Any] | SupportsArray  # a list, an array or a series, with an item for each row
Column = str | Values  # the name of a column, or its values
Scores = Column | Mapping[Any, Column]  # a mapping has a column for each class
File = str | os.PathLike[str]
Table = File | Sequence[File] | Frame
Moment = str | datetime | date
Time = Moment | None  # None is now
Section = Mapping[str, Any]  # as in the gate file


class Settings(TypedDict, total=False):
    """Each overrides the gate, as the flag of the same name does. None leaves it as it is."""

    # Columns
    label: Column | None
    prediction: Column | None
    score: Scores | None
    weight: Column | None
    count: Column | None
    id: Column | None
    cluster: Column | None
    # Classes and scores
    cutoff: float | Section | None
    positive: object
    classes: Values | None
    class_names: File | Values | Mapping[Any, str] | None
    logits: bool | None
    score_of: Literal["positive", "prediction"] | None
    lists: Literal["tags", "indicators", "sequence"] | None
    separator: str | None
    abstain: Sequence[object] | None
    invalid_predictions: Literal["error", "wrong"] | None
    # Segments and rows
    by: Column | Mapping[str, Values] | None
    bins: Mapping[str, Values | str] | None
    derive: Mapping[str, str] | None
    where: str | None
    window: Section | None
    # Reading
    schema: object  # a file, "package.module:Name", a DataFrameModel or a DataFrameSchema
    expect: Section | None
    header: Sequence[str] | None
    encoding: str | None
    missing_values: Sequence[object] | None
    label_table: Table | Section | None
    known_at: str | None
    max_missing_labels: float | None
    estimate_from: Table | None
    # Metrics
    costs: Sequence[Section] | None
    metrics: Mapping[str, Section] | None
    confidence: float | None
    # Baseline
    baseline: Table | Section | SupportsJson | None  # or the result of an earlier run
    baseline_prediction: Column | None
    baseline_score: Scores | None
    baseline_cutoff: float | Section | None
    baseline_where: str | None
    baseline_recent: int | None
    baseline_history: File | None
    baseline_paired: bool | None
    baseline_differs: Sequence[str] | None
    # Engine
    engine: Literal["local", "spark"] | None
    master: str | None
    table: str | None


def naming_settings(function: Function) -> Function:
    """Spell out `**settings` in the function's signature, for `help` and for notebooks."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    named = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in Settings.__annotations__.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *named])
    return function
