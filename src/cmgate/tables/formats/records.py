"""Splitting lines of text into cells, with Python's own CSV parser."""

from collections.abc import Iterable
from importlib.util import find_spec, module_from_spec
from typing import Any

_LONGEST_CELL = 1 << 26


def _own_parser() -> Any:
    """A second instance of the module behind `csv`, whose limit on a cell's size is its own.

    Raising the limit of `csv` itself would change it for the program that calls cmgate.
    """
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(_LONGEST_CELL)
    return parser


_PARSER = _own_parser()
QuotingError: type[Exception] = _PARSER.Error


def record_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A `csv.reader` that skips the spaces after a separator."""
    return _PARSER.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_empty(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def is_number(cell: str) -> bool:
    digits, _, exponent = cell.lower().partition("e")
    plain = digits.strip(" -+%").replace(".", "").replace(",", "").isdigit()
    return plain and (digits == cell.lower() or exponent.strip(" -+").isdigit())
