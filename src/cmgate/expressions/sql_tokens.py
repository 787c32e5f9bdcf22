"""Splitting SQL into words, names, text, numbers and symbols."""

import re
from typing import NamedTuple

from cmgate.errors import quoted

MOST_CHARACTERS = 200_000

_TOKEN = re.compile(
    r"""
      (?P<gap>    \s+ | --[^\n]* | /\*.*?\*/ )
    | (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? (?!\w) )
    | (?P<word>   [^\W\d][\w\u0300-\u036f]* )
    | (?P<text>   '(?:[^']|'')*+' )
    | (?P<name>   "(?:[^"]|"")*+" | `(?:[^`]|``)*+` )
    | (?P<symbol> <=> | <> | [<>!=]= | \|\| | :: | // | ->>? | \^@ | !?~~?\*? | /(?!\*)
                | [-+*%<>=&|(),.\[\]] )
    """,
    re.VERBOSE | re.DOTALL,
)
_QUERY_WORDS = ("SELECT", "UNION")


class SqlError(Exception):
    """SQL that is malformed or not row by row. The caller says which SQL."""


class Token(NamedTuple):
    kind: str
    value: str  # without quotes
    start: int
    end: int

    @property
    def keyword(self) -> str:
        """The token in upper case, if it could be a keyword or an operator."""
        bare = self.kind in ("word", "symbol") and self.value.isascii()
        return self.value.upper() if bare else ""


def tokenise(sql: str) -> list[Token]:
    """The tokens, with one of kind `end` after them."""
    if len(sql) > MOST_CHARACTERS:
        raise SqlError(f"It is longer than the limit of {MOST_CHARACTERS:,} characters.")
    if re.search("[\ud800-\udfff]", sql):
        raise SqlError("It is not valid Unicode.")
    tokens, at = [], 0
    while at < len(sql):
        found = _TOKEN.match(sql, at)
        if found is None:
            raise SqlError(
                f"It cannot be read from {quoted(sql[at:])}. Text goes between 'single quotes', "
                'and a column name with spaces or symbols between "double quotes".'
            )
        kind, value = str(found.lastgroup), found[0]
        if kind == "word" and value.upper() in _QUERY_WORDS:
            raise SqlError(
                f"{value.upper()} belongs to a query, and SQL here sees one row at a time. "
                "Write only an expression, such as amount >= 1000."
            )
        if kind in ("text", "name"):
            value = value[1:-1].replace(value[0] * 2, value[0])
        if kind != "gap":
            tokens.append(Token(kind, value, at, found.end()))
        at = found.end()
    return [*tokens, Token("end", "", at, at)]
