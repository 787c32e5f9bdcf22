"""The grammar of row expressions.

Polars opens the files of a subquery while it parses, and cannot know that a text column holds
numbers. So the user's SQL is parsed here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from cmgate.errors import quoted
from cmgate.expressions.functions import SYNONYMS
from cmgate.expressions.sql_tokens import SqlError, Token, tokenise
from cmgate.expressions.values import as_it_looks

MOST_DEPTH = 60
MOST_BRANCHES = 500
MOST_PARTS = 4000

_OR, _AND, _NOT, _COMPARE, _BITS, _ADD, _MULTIPLY, _SIGN, _SUFFIX = range(1, 10)
_MATCHES = ("LIKE", "ILIKE", "RLIKE", "REGEXP", "~", "~*", "!~", "!~*", "~~", "~~*", "!~~", "^@")
_COMPARISONS = ("=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>")
_POWER = {
    "OR": _OR,
    "AND": _AND,
    **dict.fromkeys((*_COMPARISONS, *_MATCHES, "IS", "IN", "BETWEEN", "NOT"), _COMPARE),
    **dict.fromkeys(("||", "&", "|", "XOR"), _BITS),
    **dict.fromkeys(("+", "-"), _ADD),
    **dict.fromkeys(("*", "/", "//", "%"), _MULTIPLY),
    **dict.fromkeys(("::", "[", ".", "->", "->>", "AT"), _SUFFIX),
}
_OPERATOR_SYNONYMS = {"==": "=", "<>": "!=", "%": "mod", "//": "div"}
_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
_RESERVED = ("AND", "OR", "IN", "IS", "AS", "WHEN", "THEN", "ELSE", "BETWEEN", "LIKE")
_UNITS = ("SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR")
_GETTERS = ("array_get", "json_extract", "json_extract_string", "json_extract_path_text")
ROW_BY_ROW = "SQL here sees one row at a time: aggregates and windows belong upstream."


@dataclass(frozen=True)
class Name:
    path: tuple[str, ...]  # a column, then fields within it


@dataclass(frozen=True)
class Constant:
    value: bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Call:
    """An operator in upper case, or a function in lower case."""

    op: str
    args: tuple["Node", ...]
    source: str  # as the user wrote it
    detail: str = ""  # the type of a cast, the operator of a match, the text of an interval


Node = Name | Constant | Call


class Parser:
    """Parses on construction, by precedence climbing."""

    def __init__(self, sql: str) -> None:
        self.names: list[Name] = []
        self.calls: list[Call] = []
        self._sql = sql
        self._tokens = tokenise(sql)
        self._at = self._depth = 0
        self.tree = self._expression()
        if self._next.kind != "end":
            raise self._unexpected("an operator or the end")
        if len(self.names) + len(self.calls) > MOST_PARTS:
            raise SqlError(
                f"It has more than the limit of {MOST_PARTS:,} columns and operations. "
                "For many values of one column, use IN."
            )

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _accept(self, *keywords: str) -> str:
        keyword = self._next.keyword
        if keyword not in keywords:
            return ""
        self._at += 1
        return keyword

    def _expect(self, *keywords: str) -> str:
        if keyword := self._accept(*keywords):
            return keyword
        raise self._unexpected(" or ".join(keywords))

    def _take(self, wanted: str, *kinds: str) -> str:
        if self._next.kind not in kinds:
            raise self._unexpected(wanted)
        self._at += 1
        return self._tokens[self._at - 1].value

    def _unexpected(self, wanted: str) -> SqlError:
        rest = self._sql[self._next.start :]
        return SqlError(f"Expected {wanted}, but {'found ' + quoted(rest) if rest else 'it ends'}.")

    def _call(self, start: int, op: str, args: Sequence[Node], detail: str = "") -> Call:
        end = min(self._tokens[self._at - 1].end, start + 100)
        self.calls.append(Call(op, tuple(args), self._sql[start:end], detail))
        return self.calls[-1]

    def _expression(self, above: int = 0) -> Node:
        depth, start = self._depth, self._next.start
        self._descend()
        left = self._operand()
        while _POWER.get(self._next.keyword, 0) > above:
            self._descend()
            left = self._operation(start, left, self._expect(*_POWER))
        self._depth = depth
        return left

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise SqlError(f"It is nested deeper than the limit of {MOST_DEPTH} levels.")

    def _operation(self, start: int, left: Node, op: str) -> Node:
        if op in ("AND", "OR"):
            parts = [left, self._expression(_POWER[op])]
            while self._accept(op):
                parts.append(self._expression(_POWER[op]))
            return self._call(start, op, parts)
        if op == "NOT":
            inner = self._operation(start, left, self._expect("IN", "BETWEEN", *_MATCHES[:4]))
            return self._call(start, "NOT", [inner])
        if op == "IS":
            return self._is(start, left)
        if op == "IN":
            self._expect("(")
            return self._call(start, "IN", [left, *self._list(")")])
        if op == "BETWEEN":
            low = self._call(start, ">=", [left, self._expression(_COMPARE)])
            self._expect("AND")
            high = self._call(start, "<=", [left, self._expression(_COMPARE)])
            return self._call(start, "AND", [low, high])
        if op == "::":
            return self._call(start, "CAST", [left], self._type())
        if op == "[":
            key = self._expression()
            self._expect("]")
            return self._call(start, "GET", [left, key])
        if op in (".", "->", "->>"):
            field = self._take("the name of a field", "word", "name", "text")
            return self._call(start, "GET", [left, Constant(field)])
        if op == "AT":
            self._expect("TIME")
            self._expect("ZONE")
            return self._call(start, "AT", [left], self._take("a zone in quotes", "text"))
        args = [left, self._expression(_POWER[op])]
        if op in _MATCHES:
            if op in ("LIKE", "ILIKE") and self._accept("ESCAPE"):
                args.append(Constant(self._take("a character in quotes", "text")))
            return self._call(start, "MATCH", args, op)
        return self._call(start, _OPERATOR_SYNONYMS.get(op, op), args)

    def _is(self, start: int, left: Node) -> Node:
        negated = bool(self._accept("NOT"))
        word = self._expect(*_CONSTANTS, "DISTINCT")
        if word == "DISTINCT":
            self._expect("FROM")
            test, negated = (
                self._call(start, "<=>", [left, self._expression(_COMPARE)]),
                not negated,
            )
        elif word == "NULL":
            test = self._call(start, "IS NULL", [left])
        else:
            test = self._call(start, "<=>", [left, Constant(_CONSTANTS[word])])
        return self._call(start, "NOT", [test]) if negated else test

    def _operand(self) -> Node:
        token, start = self._next, self._next.start
        if self._accept("("):
            inner = self._expression()
            self._expect(")")
            return inner
        if self._accept("["):
            return self._call(start, "ARRAY", self._list("]"))
        if self._accept("NOT"):
            return self._call(start, "NOT", [self._expression(_NOT)])
        if sign := self._accept("-", "+"):
            inner = self._expression(_SIGN)
            if isinstance(inner, Constant) and isinstance(inner.value, int | float):
                return Constant(-inner.value if sign == "-" else inner.value)
            return self._call(start, sign, [Constant(0), inner])
        if token.keyword in _RESERVED:
            raise self._unexpected("a column or a value")
        value = self._take("a column or a value", "number", "text", "word", "name")
        if token.kind == "number":
            return Constant(int(value) if value.isdigit() and len(value) < 39 else float(value))
        if token.kind == "text":
            return Constant(
                value if value.isascii() else pl.select(as_it_looks(pl.lit(value))).item()
            )
        return self._after_word(token)

    def _after_word(self, token: Token) -> Node:
        word, start = token.keyword, token.start
        if word in _CONSTANTS:
            return Constant(_CONSTANTS[word])
        if word == "CASE":
            return self._case(start)
        if word == "ARRAY" and self._next.keyword == "[":
            return self._operand()
        if word == "INTERVAL" and self._next.kind in ("text", "number"):
            amount = self._take("a length of time", "text", "number")
            unit = self._accept(*_UNITS, *(unit + "S" for unit in _UNITS))
            return self._call(start, "INTERVAL", [], f"{amount} {unit}".strip().lower())
        if word in ("DATE", "TIME", "TIMESTAMP", "DATETIME") and self._next.kind == "text":
            return self._call(start, "CAST", [self._operand()], word)
        if word and self._accept("("):
            return self._function(start, word.lower())
        if word in ("CURRENT_DATE", "CURRENT_TIMESTAMP"):
            return self._call(start, word.lower(), [])
        path = [token.value]
        while self._accept("."):
            path.append(self._take("the name of a field", "word", "name", "text"))
        self.names.append(Name(tuple(path)))
        return self.names[-1]

    def _case(self, start: int) -> Node:
        subject = None if self._next.keyword == "WHEN" else self._expression()
        args: list[Node] = []
        word = self._expect("WHEN")
        while word == "WHEN":
            if len(args) >= 2 * MOST_BRANCHES:
                raise SqlError(f"A CASE has more than the limit of {MOST_BRANCHES} branches.")
            test = self._expression()
            args.append(test if subject is None else self._call(start, "=", [subject, test]))
            self._expect("THEN")
            args.append(self._expression())
            word = self._expect("WHEN", "ELSE", "END")
        args.append(self._expression() if word == "ELSE" else Constant(None))
        if word == "ELSE":
            self._expect("END")
        return self._call(start, "CASE", args)

    def _function(self, start: int, name: str) -> Node:
        if self._next.keyword in ("*", "DISTINCT"):
            raise SqlError(ROW_BY_ROW)
        if name in ("cast", "try_cast"):
            value = self._expression()
            self._expect("AS")
            target = self._type()
            self._expect(")")
            return self._call(start, name.upper(), [value], target)
        args: list[Node] = []
        if name == "extract":
            name, args = "date_part", [Constant(self._take("a part of a date", "word", "text"))]
            self._expect("FROM")
        elif name == "position":
            name, args = "strpos", [self._expression(_COMPARE)]
            self._expect("IN")
        elif name == "trim" and (side := self._accept("BOTH", "LEADING", "TRAILING")):
            name = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}[side]
            args = [] if self._next.keyword == "FROM" else [self._expression()]
            self._expect("FROM")
        rest = [] if self._accept(")") else self._list(")", "FROM", "FOR")
        if self._next.keyword in ("OVER", "FILTER", "WITHIN"):
            raise SqlError(ROW_BY_ROW)
        if name in ("date", "to_date", "timestamp") and len(rest) == 1:
            return self._call(start, "CAST", rest, name.removeprefix("to_").upper())
        if name in ("date", "timestamp", "to_timestamp") and len(rest) == 2:
            name = "strptime"
        if name in _GETTERS and len(rest) == 2:
            return self._call(start, "GET", rest)
        name = SYNONYMS.get(name, name)
        return self._call(start, name, args + rest if name == "date_part" else rest + args)

    def _list(self, close: str, *separators: str) -> list[Node]:
        items = [self._expression()]
        while self._accept(",", *separators):
            items.append(self._expression())
        self._expect(close)
        return items

    def _type(self) -> str:
        name = self._take("a type", "word").upper()
        self._accept("PRECISION")
        if not self._accept("("):
            return name
        sizes = [self._take("a size", "number")]
        if self._accept(","):
            sizes.append(self._take("a size", "number"))
        self._expect(")")
        return f"{name}({', '.join(sizes)})"
