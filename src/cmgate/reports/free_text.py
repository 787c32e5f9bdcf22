"""Predictions in free text, which become classes of their own when a gate lists no `classes`."""

from dataclasses import replace

import polars as pl

from cmgate.errors import quoted
from cmgate.reports.wording import has_labels
from cmgate.result.run_result import CheckSummary, RunResult

_ONE_WORD = r"^[\w.+-]{1,40}$"


def with_free_text_hidden(result: RunResult) -> RunResult:
    """A class that no label has, and that is more than a word, becomes `(hidden 1)`."""
    if result.run.get("classes_listed") or not has_labels(result) or "tp" not in result.per_class:
        return result
    is_text = ~pl.col("class").str.contains(_ONE_WORD)
    strays = result.per_class.filter(is_text, pl.col("fp") > 0, id=0, support=0)["class"]
    if strays.is_empty():
        return result
    names = {name: f"(hidden {number})" for number, name in enumerate(strays, 1)}
    mentions = {quoted(name): hidden for name, hidden in names.items()}

    def sentences(texts: list[str]) -> list[str]:
        return pl.Series(texts, dtype=pl.String).str.replace_many(mentions).to_list()

    return replace(
        result,
        classes=[names.get(name, name) for name in result.classes],
        warnings=sentences(result.warnings),
        cells=result.cells.with_columns(pl.col("predicted").replace(names)),
        per_class=result.per_class.with_columns(pl.col("class").replace(names)),
        checks=result.checks.with_columns(
            pl.col("class").replace(names),
            pl.col("reason").str.replace_many(mentions),
            pl.when(pl.col("class").is_in(strays.implode()).ne_missing(True)).then("command"),
        ),
        summary=[
            {**_explained(check, names), "notes": sentences(check["notes"])}
            for check in result.summary
        ],
    )


def _explained(check: CheckSummary, names: dict[str, str]) -> CheckSummary:
    if "explanation" not in check:
        return check
    explanation = check["explanation"].copy()
    explanation["confusions"] = [
        {**cell, "predicted": names.get(cell["predicted"] or "", cell["predicted"])}
        for cell in explanation["confusions"]
    ]
    return {**check, "explanation": explanation}
