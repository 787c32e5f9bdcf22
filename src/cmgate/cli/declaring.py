"""How a command declares its flags to Typer, alone or as a shared dataclass of them."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

import typer

# The type of a flag with `parse`. Typer collects a list of texts, and the command gets their value.
if TYPE_CHECKING:
    Parsed = Any
else:
    Parsed = list[str] | None


def flag(
    usage: str,
    description: str,
    *,
    panel: str | None = None,
    parse: Callable[[Sequence[str]], object] | None = None,
    **attributes: Any,
) -> Any:
    """A Typer option from its usage, such as `--label COLUMN`. With `parse` it may be repeated."""
    spelling, _, metavar = usage.partition(" ")
    if parse:
        attributes["callback"] = _reporting(parse)
    return typer.Option(
        spelling,
        metavar=metavar or None,
        description=description,
        rich_help_panel=panel,
        show_default=False,
        **attributes,
    )


def path_argument(metavar: str, description: str) -> Any:
    return typer.Argument(metavar=metavar, description=description, callback=filled)


def filled(paths: Any) -> Any:
    """Refuse an empty path. An unset shell variable must not come to mean the current folder."""
    if "" in (paths if isinstance(paths, list) else [paths]):
        raise typer.BadParameter("the path is empty.")
    return paths


def _reporting(parse: Callable[[Sequence[str]], object]) -> Callable[[Any], object]:
    def callback(texts: Any) -> object:
        try:
            return parse(texts) if texts else None
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return callback


def flattened(command: Callable[..., int]) -> Callable[..., int]:
    """The command as Typer wants it: each dataclass parameter gives way to its fields."""
    own = inspect.signature(command).parameters
    bundles: dict[str, Any] = {
        n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(bundle).parameters for name, bundle in bundles.items()}
    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for each in (fields[name].values() if name in fields else [own[name]])
    ]

    def call(**values: Any) -> int:
        for name, bundle in bundles.items():
            values[name] = bundle(**{field: values.pop(field) for field in fields[name]})
        return command(**values)

    call.__doc__ = command.__doc__
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(call)["__signature__"] = inspect.Signature(parameters)
    return call
