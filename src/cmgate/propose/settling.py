"""Making sure that the good run itself passes the proposed gate, with no warning."""

from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from cmgate.errors import quoted
from cmgate.gate.load import load_gate
from cmgate.matrices.evaluation import Comparison
from cmgate.propose import floors
from cmgate.propose.checks import ROWS_TO_RECUR, Proposed
from cmgate.reports.wording import number
from cmgate.result.run_result import PROBLEMS
from cmgate.verdicts.judge import Verdicts, judge

_BREACHES = pl.col("status").is_in(PROBLEMS)


def settled(
    settings: dict[str, Any], checks: list[Proposed], comparison: Comparison, today: date
) -> tuple[list[Proposed], list[str]]:
    """The checks, eased where today's run breaches them; and a warning for each that has to go."""

    def verdicts_on(checks: list[Proposed]) -> Verdicts:
        gate = load_gate(settings | {"checks": [check.keys for check in checks]}, judging=True)
        return judge(gate, comparison, today)

    entries = verdicts_on(checks).checks
    checks = [_eased(check, entries.filter(_BREACHES, check=at)) for at, check in enumerate(checks)]
    verdicts = verdicts_on(checks)
    kept, warnings = [], []
    for at, (check, summary) in enumerate(zip(checks, verdicts.summary, strict=True)):
        entries = verdicts.checks.filter(pl.col("status") != "skipped", check=at)
        lowest = entries["value"].min()
        if summary["status"] == "fail" or check.keys.get("min") == 0:
            cause = "this run fails it" if summary["status"] == "fail" else "it is 0 somewhere"
            warnings.append(f"The check {quoted(summary['name'])} is left out: {cause}.")
        elif _covers_many(check) and isinstance(lowest, float):
            kept.append(replace(check, today=f"lowest {number(lowest)}"))
        else:
            kept.append(check)
    return kept, warnings


def _covers_many(check: Proposed) -> bool:
    return "min" in check.keys and check.keys.get("evidence") == "significant"


def _eased(check: Proposed, breaches: pl.DataFrame) -> Proposed:
    """Small entries that breach are skipped. For larger ones, the floor comes down."""
    if breaches.is_empty() or not _covers_many(check):
        return check
    small = pl.col("support") < ROWS_TO_RECUR
    support, value = breaches.select(
        pl.col("support").filter(small).max(), pl.col("value").fill_null(0).filter(~small).min()
    ).row(0)
    keys = check.keys | ({} if support is None else {"min_support": support + 1})
    return replace(check, keys=keys | ({} if value is None else {"min": floors.rounded(value)}))
