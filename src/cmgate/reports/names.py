"""Names as people read them: ranges in plain signs, and long classes that can be told apart."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import polars as pl

from cmgate.reports.wording import segment_words
from cmgate.result.run_result import CheckSummary, Finding, RunResult

_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)"
_UNFINISHED_WORD = re.compile(r"[^\W_]*$")


def plain_ranges(text: pl.Expr, columns: Iterable[str]) -> pl.Expr:
    """`age=>=65` as `age ≥ 65`, and `age=[25, 45)` as `25 ≤ age < 45`, wherever they stand."""
    for column in sorted(columns, key=len, reverse=True):  # `page` holds `age`
        name = f"({pl.escape_regex(column)})"
        text = (
            text.str.replace_all(rf"{name}=>={_NUMBER}", "${1} ≥ ${2}")
            .str.replace_all(rf"{name}=<{_NUMBER}", "${1} < ${2}")
            .str.replace_all(rf"{name}=\[{_NUMBER}, {_NUMBER}\)", "${2} ≤ ${1} < ${3}")
        )
    return text


def plain_text(text: str, columns: Iterable[str]) -> str:
    return str(pl.select(plain_ranges(pl.lit(text), columns)).item())


def finding_name(finding: Finding) -> str:
    return plain_text(segment_words(finding["segment"]), finding["segment"])


def with_plain_ranges(result: RunResult) -> RunResult:
    """For reports that people read. Commands and the formats for machines keep the stored names."""
    kinds = result.run.get("segment_kinds", {})
    columns = [column for column, kind in kinds.items() if kind == "range"]
    if not columns:
        return result
    return replace(
        result,
        segments=result.segments.with_columns(plain_ranges(pl.col("label"), columns)),
        checks=result.checks.with_columns(
            plain_ranges(pl.col("label", "reason"), columns),
            pl.col("ends").list.eval(plain_ranges(pl.element(), columns)),
        ),
        summary=[_plain_check(check, columns) for check in result.summary],
        lost_segments=[plain_text(label, columns) for label in result.lost_segments],
    )


def _plain_check(check: CheckSummary, columns: list[str]) -> CheckSummary:
    if "explanation" not in check:
        return check
    explanation = check["explanation"].copy()
    explanation["segments"] = [
        {**carrier, "label": plain_text(carrier["label"], columns)}
        for carrier in explanation["segments"]
    ]
    return {**check, "explanation": explanation}


def short_names(names: Sequence[str], most: int) -> list[str]:
    """Each name in about `most` characters, and no two alike.

    What all of them start with goes first. Then the middle goes, or else the end.
    """
    if all(len(name) <= most for name in names):
        return list(names)
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    shared = len(_UNFINISHED_WORD.sub("", "".join(letters[0] for letters in columns)))
    if len(names) > 1 and shared > 3 and all(len(name) > shared for name in names):
        names = ["…" + name[shared:] for name in names]
    start = most // 3
    cuts: list[Callable[[str], str]] = [
        lambda name: f"{name[:start]}…{name[start + 1 - most :]}",
        lambda name: f"{name[: most - 1]}…",
    ]
    for cut in cuts:
        short = [name if len(name) <= most else cut(name) for name in names]
        if len(set(short)) == len(short):
            return short
    return [f"{name} #{number}" for number, name in enumerate(short, 1)]
