"""The flags that commands share, each declared once.

`@options.settings` gives a command one argument, `settings`: the keywords for the Python API.
`@options.output` gives it `output`, for `delivery.deliver`.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from cmgate.cli import parsing
from cmgate.cli.delivery import PRINTED_FORMATS, Output
from cmgate.reports import ENDINGS

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]


class Flag(click.Option):
    """An option with a heading in `--help`. With `parse` it may be repeated."""

    def __init__(
        self,
        declarations: Sequence[str],
        section: str = "Options",
        parse: Callable[[Sequence[str]], object] | None = None,
        **attributes: Any,
    ) -> None:
        def parsed(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> object:
            try:
                return parse(texts) if parse and texts else None
            except ValueError as error:
                raise click.BadParameter(str(error)) from None

        if parse:
            attributes.update(multiple=True, callback=parsed)
        super().__init__(declarations, **attributes)
        self.section = section


class Command(click.Command):
    """A command whose `--help` lists its flags under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)


def path(text: str) -> str:
    """An unset shell variable must not come to mean the current folder."""
    if not text:
        raise ValueError("the path is empty.")
    return text


def flag(usage: str, text: str, name: str | None = None, **attributes: Any) -> Decorator:
    """A flag from its usage, as in `--label COLUMN`, and its help text."""
    spelling, _, metavar = usage.partition(" ")
    declarations = [spelling, name] if name else [spelling]
    return click.option(*declarations, cls=Flag, metavar=metavar or None, help=text, **attributes)


def _bundle(
    name: str, make: Callable[..., object], sections: dict[str, list[Decorator]]
) -> Decorator:
    """Add the flags to a command, which gets `make(**their values)` as its argument `name`."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def bundled(**values: Any) -> Any:
            bundle = make(**{key: values.pop(key) for key in keys})
            return function(**values, **{name: bundle})

        keys = []
        for section, flags in reversed(sections.items()):
            for add in reversed(flags):
                added = vars(add(bundled))["__click_params__"][-1]
                added.section = section
                keys.append(added.name)
        return bundled

    return decorate


data = click.argument("data", nargs=-1, type=path)
config = flag("--config FILE", "Take settings from this gate file. Flags beat it.", type=path)
top = flag("--top N", "The most lines to show in each list.", type=click.IntRange(1, 10**9))
transpose = flag("--transpose", "Put predicted classes in the rows of a matrix.", is_flag=True)

_COLUMNS = [
    flag("--label COLUMN", "The actual class."),
    flag("--prediction COLUMN", "The predicted class."),
    flag(
        "--score COLUMN",
        "The score of the positive class, or one for each class: cat=p_cat,dog=p_dog.",
        parse=parsing.scores,
    ),
    flag("--cutoff NUMBER", "Predict positive where score >= cutoff.", type=float),
    flag("--positive CLASS", "The positive class."),
    flag("--classes A,B,C", "The allowed labels, in display order.", parse=parsing.names),
    flag("--weight COLUMN", "Each row's weight."),
    flag("--count COLUMN", "How many rows each row stands for."),
    flag("--id COLUMN[,COLUMN]", "What identifies a row, for joins.", parse=parsing.names),
]
_SEGMENTS = [
    flag(
        "--by COLUMN[,COLUMN]",
        "Report each segment. A comma crosses columns; repeat the flag for more slicings.",
        parse=parsing.groups,
    ),
    flag(
        "--bin COLUMN=EDGES",
        "Cut a segment column: age=25,45,65, or by the calendar: day=week.",
        "bins",
        parse=parsing.bins,
    ),
    flag("--derive NAME=SQL", "Add a column: 'big=amount >= 1000'.", parse=parsing.pairs),
    flag(
        "--where SQL",
        "Keep the rows where this, and the gate's own filter, hold.",
        parse=parsing.conditions,
    ),
    flag("--as-of TIME", "Now, for windows, freshness and waivers (ISO 8601)."),
]
_READING = [
    flag("--label-table PATH", "Take labels from this table, joined on --id.", type=path),
    flag("--max-missing-labels SHARE", "The share of rows that may lack a label.", type=float),
    flag(
        "--invalid-predictions MODE",
        "For a missing or unknown prediction: error (the default), or count it as wrong.",
        type=click.Choice(["error", "wrong"]),
    ),
    flag("--separator TEXT", "What stands between multilabel tags in a text column."),
    flag("--encoding NAME", "Of text tables that are not UTF-8, such as cp1252."),
]
_BASELINE = [
    flag("--baseline PATH", "Compare with this table or saved result.", type=path),
    flag("--baseline-prediction COLUMN", "Compare with these predictions."),
    flag("--baseline-score COLUMN", "Compare with these scores.", parse=parsing.scores),
    flag("--baseline-cutoff NUMBER", "The cutoff for the baseline's scores.", type=float),
    flag("--baseline-where SQL", "Compare with these rows.", parse=parsing.conditions),
]
_ENGINE = [
    flag(
        "--engine NAME",
        "Count on this machine (local, the default) or on spark.",
        type=click.Choice(["local", "spark"]),
    ),
    flag("--master URL", "The Spark master, if there is no session yet."),
    flag("--table NAME", "Read this table of Spark's catalogue in place of DATA."),
]
_OUTPUT = [
    flag(
        "--format FORMAT",
        "Of standard output: text (the default), json or markdown.",
        type=click.Choice(PRINTED_FORMATS),
        default="text",
    ),
    flag(
        "--out FILE",
        f"Also write a report, by its ending: {' '.join(ENDINGS)}. Repeatable.",
        multiple=True,
    ),
    flag("--record DIR", "Also save the result in this folder, for 'cmgate history'.", type=path),
    top,
    transpose,
]

settings = _bundle(
    "settings",
    dict,
    {
        "Columns": _COLUMNS,
        "Segments and rows": _SEGMENTS,
        "Reading": _READING,
        "Baseline": _BASELINE,
        "Engine": _ENGINE,
    },
)
output = _bundle("output", Output, {"Output": _OUTPUT})
