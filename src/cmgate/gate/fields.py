"""The kinds of value that a gate's keys take, and the short forms in which each may be written."""

import datetime as dt
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float | dt.date | PurePath) else value


def as_list(value: object) -> object:
    return list(value) if isinstance(value, list | tuple) else [value]


def by_position(value: object) -> object:
    return dict(enumerate(value)) if isinstance(value, list | tuple) else value


def _not_a_flag(value: object) -> object:
    return str(value) if isinstance(value, bool) else value


def _unique(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def or_just(name: str) -> Callable[[object], object]:
    return lambda value: {name: value} if isinstance(value, str | PurePath | list) else value


def _one_or_many(item: Mapping[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item}]})


_SCALAR = {"type": ["string", "number", "boolean"]}
_SCALAR_OR_NULL = {"type": ["string", "number", "boolean", "null"]}

Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text), WithJsonSchema(_SCALAR)]
Number = Annotated[float, BeforeValidator(_not_a_flag)]
Share = Annotated[Number, Field(ge=0, le=1)]
Texts = Annotated[
    list[Text],
    Field(min_length=1),
    BeforeValidator(as_list),
    AfterValidator(_unique),
    _one_or_many(_SCALAR),
]
Values = Annotated[
    list[Text | None], Field(min_length=1), BeforeValidator(as_list), _one_or_many(_SCALAR_OR_NULL)
]
Selection = Annotated[dict[Text, Values], Field(min_length=1)]


def key(description: str, default: Any = None, **more: Any) -> Any:
    return Field(default, description=description, **more)


class GateSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
