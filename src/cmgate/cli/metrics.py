"""`cmgate metrics`."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import typer

from cmgate.cli import terminal
from cmgate.cli.declaring import flag
from cmgate.cli.options import PrintedFormat

Described = Mapping[str, str]


def command(
    format_name: Annotated[
        PrintedFormat,
        flag("--format FORMAT", "What to print: text (the default), json or markdown."),
    ] = "text",
) -> int:
    """List every metric: formula, direction, range, aliases.

    Examples:
      cmgate metrics
      cmgate metrics --format json
    """
    from cmgate.metrics.registry import describe

    metrics = describe()
    if format_name == "json":
        report = json.dumps(metrics, indent=2)
    else:
        report = "\n".join((_text if format_name == "text" else _markdown)(metrics)).strip()
    terminal.show(report + "\n", format_name)
    return 0


def _groups(metrics: Sequence[Described]) -> dict[str, list[Described]]:
    groups: dict[str, list[Described]] = {}
    for metric in metrics:
        groups.setdefault(metric["group"].capitalize(), []).append(metric)
    return groups


def _text(metrics: Sequence[Described]) -> Iterator[str]:
    view = terminal.fitted()
    indent = " " * 6
    for group, members in _groups(metrics).items():
        yield "\n" + group
        for metric in members:
            name = typer.style(metric["name"], bold=True) if view.color else metric["name"]
            yield f"  {name}" + (f" ({metric['aliases']})" if metric["aliases"] else "")
            facts = [metric["range"], metric["direction"].replace("neither", "no direction")]
            facts += [f"{key}: {metric[key]}" for key in ("parameter", "interval") if metric[key]]
            for line in (metric["formula"], "; ".join(filter(None, facts))):
                yield textwrap.fill(
                    line, view.width, initial_indent=indent, subsequent_indent=indent
                )


def _markdown(metrics: Sequence[Described]) -> Iterator[str]:
    keys = ("name", "aliases", "formula", "direction", "range", "parameter", "interval")
    for group, members in _groups(metrics).items():
        yield f"\n## {group}\n"
        header = [key.capitalize() for key in keys]
        for cells in (header, ["---"] * len(keys), *([m[key] for key in keys] for m in members)):
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
