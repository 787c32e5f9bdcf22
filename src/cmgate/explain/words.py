"""Names and values as the words of a `cmgate rows` command, and back.

Text that could not stand as it is, in a flag or in a log, is written as a JSON string. The command
then holds no control code, and even a NUL gets through the shell.
"""

import json
from collections.abc import Iterable

import polars as pl

from cmgate.errors import ConfigError, quoted
from cmgate.reports.escaping import ESCAPES, UNSAFE

_ESCAPES = {char: f"\\u{ord(char):04x}" for char in (*ESCAPES, "[", ":")}
_ESCAPES |= {"\n": "\\n", '"': '\\"', "\\": "\\\\"}
_UNFIT = f'^"|{UNSAFE}'


def spelt(text: pl.Expr, unfit: str = _UNFIT) -> pl.Expr:
    escaped = text.str.replace_many(list(_ESCAPES), list(_ESCAPES.values()))
    return pl.when(text.str.contains(unfit)).then('"' + escaped + '"').otherwise(text)


def spelt_segment(column: str, value: pl.Expr) -> pl.Expr:
    """`COLUMN=VALUE`, with nothing after the sign for a missing value."""
    return spelt(pl.lit(column), _UNFIT + "|=") + "=" + spelt(value).fill_null("")


def shell_word(text: pl.Expr) -> pl.Expr:
    """As `shlex.quote`, for a whole column."""
    in_quotes = "'" + text.str.replace_all("'", "'\"'\"'", literal=True) + "'"
    return pl.when(text.str.contains(r"^[A-Za-z0-9_@%+=:,./-]+$")).then(text).otherwise(in_quotes)


def read(word: str) -> str:
    text, rest = _leading_string(word)
    return word if rest else text


def read_segments(words: Iterable[str]) -> dict[str, list[str | None]]:
    """The values given for each column."""
    found: dict[str, list[str | None]] = {}
    for word in words:
        column, rest = _leading_string(word)
        if not rest.startswith("=") or not column:
            column = word.partition("=")[0]
            rest = word[len(column) :]
        if not (column and rest):
            raise ConfigError(
                f"--segment {quoted(word)} needs a column, an equals sign and a value, as in"
                " country=NO. For a missing value, write nothing after the sign."
            )
        found.setdefault(column, []).append(read(rest[1:]) or None)
    return found


def _leading_string(word: str) -> tuple[str, str]:
    """The JSON string that a word starts with, if any, and the rest of the word."""
    try:
        text, end = json.JSONDecoder().raw_decode(word) if word.startswith('"') else ("", 0)
    except ValueError:
        return "", word
    return text, word[end:]
