"""Users' text, escaped so that a terminal or a CI log shows it and does not obey it."""

import re
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Control codes, line separators, marks that reorder text, and the two characters XML forbids.
_UNPRINTABLE = (
    *range(0x20),
    *range(0x7F, 0xA0),
    0x061C,
    0x200E,
    0x200F,
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
    0xFFFE,
    0xFFFF,
)
ESCAPES = {chr(code): ascii(chr(code))[1:-1] for code in _UNPRINTABLE}
_TRANSLATION = str.maketrans(ESCAPES)

# CI runners obey `##[name]` or `##vso[name]` anywhere, and `::name::` at the start of a line.
_BRACKET_COMMAND = re.compile(r"(##[A-Za-z]*)\[")
_COLONS_AT_WORD_START = re.compile(r"(?<!\S)::")
_COLONS_AT_LINE_START = re.compile(r"^([^\S\n]*)::", re.MULTILINE)

# The formats for machines have their own ways to hold a tab or a line break.
_CONTROL_CODES = {char: escape for char, escape in ESCAPES.items() if char not in "\t\n"}
_LINE_BREAKS = {char: ESCAPES[char] for char in "\t\n"}

# A regular expression, for Python or Polars, that finds anything that this module would escape.
UNSAFE = f"[{''.join(ESCAPES)}]|{_BRACKET_COMMAND.pattern}|::"


def printable(text: object) -> str:
    """One line that a terminal or a CI log shows as text, also once it is wrapped at spaces."""
    line = str(text).encode(errors="backslashreplace").decode().translate(_TRANSLATION)
    return _COLONS_AT_WORD_START.sub(r"\\::", _BRACKET_COMMAND.sub(r"\1\\[", line))


def guard_line_starts(text: str) -> str:
    """For printable text that was then broken inside words, which can put `::` first on a line."""
    return _COLONS_AT_LINE_START.sub(r"\1\\::", text)


def pasteable(command: str) -> str:
    """The same shell command on one printable line, with `$'...'` words where it needs them."""
    if not _needs_escapes(command):
        return command
    return " ".join(
        _escaped_word(word) if _needs_escapes(word) else shlex.quote(word)
        for word in shlex.split(command)
    )


def _needs_escapes(text: str) -> bool:
    return not text.isprintable() or bool(_BRACKET_COMMAND.search(text))


def _escaped_word(word: str) -> str:
    data = word.encode(errors="surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and b not in b"\\'[!" else f"\\x{b:02x}" for b in data)
    return f"$'{''.join(plain)}'"


def pasteable_yaml(snippet: str) -> list[str]:
    """Its lines, printable. YAML reads these escapes back, in the double quotes that they need."""
    lines = snippet.rstrip("\n").split("\n")
    return [_BRACKET_COMMAND.sub(r"\1\\x5b", line.translate(_TRANSLATION)) for line in lines]


def json_for_logs(document: str) -> str:
    """The same JSON document, spelt so that it holds no command for a CI runner."""
    return _BRACKET_COMMAND.sub(r"\1\\u005b", document)


def replaced(text: "pl.Expr", replacements: Mapping[str, str]) -> "pl.Expr":
    return text.str.replace_many(list(replacements), list(replacements.values()))


def without_control_codes(text: "pl.Expr") -> "pl.Expr":
    """A column of text for a format that has its own way to hold tabs and line breaks."""
    return replaced(text, _CONTROL_CODES).str.replace_all(_BRACKET_COMMAND.pattern, r"${1}\[")


def on_one_line(text: "pl.Expr") -> "pl.Expr":
    """A column of text without control codes, made fit to start a line of a log."""
    return replaced(text, _LINE_BREAKS).str.replace(_COLONS_AT_LINE_START.pattern, r"${1}\::")
