"""Reaching into a column: a struct's field, a map's value, a list's item, a place in JSON text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl
from polars.datatypes import DataTypeClass

from cmgate.expressions.coerce import Coercer
from cmgate.expressions.functions import item
from cmgate.expressions.names import find_column, is_pattern
from cmgate.expressions.python_literals import as_json
from cmgate.expressions.spelling import left_over, unreadable
from cmgate.expressions.terms import Term

_BRACKETS = re.compile(r"""\[\s*(?:(-?\d{1,9})|'([^']*)'|"([^"]*)")\s*\]""")


def storage(term: Term) -> Term:
    """A column of an Arrow extension type, such as a tensor, as the plain type that stores it."""
    if isinstance(term.dtype, pl.BaseExtension):
        return _typed(term, term.expr.ext.storage(), term.dtype.ext_storage())
    return term


def reach(coerce: Coercer, term: Term, path: str) -> Term | None:
    """Follow a path such as `.a[1]['b']`. None if it leads nowhere."""
    if not path:
        return term
    for key, rest in _first_steps(path, term.dtype):
        if (inner := within(coerce, term, key)) and (found := reach(coerce, inner, rest)):
            return found
    return None


def _first_steps(path: str, dtype: pl.DataType) -> Iterator[tuple[str | int, str]]:
    """Each way to split a key off the path. The name of a struct's field may itself hold dots."""
    if found := _BRACKETS.match(path):
        yield int(found[1]) if found[1] else found[2] or found[3] or "", path[found.end() :]
    elif path.startswith("."):
        ends = [at for at in range(2, len(path)) if path[at] in ".["] + [len(path)]
        for end in reversed(ends) if isinstance(dtype, pl.Struct) else ends:
            yield path[1:end], path[end:]


def within(coerce: Coercer, term: Term, key: str | int) -> Term | None:
    """One step inwards. Lists count from 1, and a key or place that a row lacks gives null."""
    dtype, expr = term.dtype, term.expr
    if isinstance(dtype, pl.Struct):
        fields = dtype.to_schema()
        if (name := find_column(str(key), fields)) is None:
            return None
        inner = _typed(term, _field(expr, list(fields), name), fields[name])
    elif isinstance(dtype, pl.Map):
        wanted = pl.Series([key]).cast(dtype.key, strict=False)
        if wanted.has_nulls():
            return None
        inner = _typed(term, expr.map.get(pl.lit(wanted).first()), dtype.value)
    elif isinstance(dtype, pl.List | pl.Array) and isinstance(key, int) and key:
        inner = _typed(term, item(as_list(term), pl.lit(key)), dtype.inner)
    elif key != 0 and coerce.holds_json(term):
        if coerce.holds_python(term):
            term = term.becomes(as_json(expr.cast(pl.String)), pl.String())
        inner = _in_json(term, key)
    else:
        return None
    step = f"[{key}]" if isinstance(key, int) else f".{key}"
    return replace(storage(inner), name=term.name + step, computed=False)


def as_list(term: Term) -> pl.Expr:
    return term.expr.arr.to_list() if isinstance(term.dtype, pl.Array) else term.expr


def _typed(term: Term, expr: pl.Expr, dtype: pl.DataType | DataTypeClass) -> Term:
    return term.becomes(expr, dtype if isinstance(dtype, pl.DataType) else dtype())


def _field(struct: pl.Expr, names: list[str], name: str) -> pl.Expr:
    if not is_pattern(name):
        return struct.struct.field(name)
    numbered = struct.struct.rename_fields([str(i) for i in range(len(names))])
    return numbered.struct.field(str(names.index(name)))


def _in_json(term: Term, key: str | int) -> Term:
    """A key that starts with `$.` is a whole JSONPath, in which lists count from 0."""
    if isinstance(key, int):
        path = f"$[{key - (key > 0)}]"
    else:
        path = key if key.startswith(("$.", "$[")) else f"$[{json.dumps(key, ensure_ascii=False)}]"
    text = term.expr.cast(pl.String)
    found = text.str.json_path_match(path)
    rest = left_over(text, found)
    rule = term.rule(
        unreadable(rest, rest.str.json_path_match("$")),
        "that cannot be read as JSON",
        "Write valid JSON, with double quotes, and leave missing values empty.",
    )
    return term.becomes(found, pl.String(), rule)


def field_paths(schema: Mapping[str, object]) -> list[str]:
    """The names of the columns, and of all fields of their structs."""
    inner = [
        f"{name}.{path}"
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Struct)
        for path in field_paths(dtype.to_schema())
    ]
    return [*schema, *inner]
