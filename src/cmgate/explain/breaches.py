"""Adding to a run's verdicts why each check failed, and how to see each breach's rows."""

from collections import Counter
from dataclasses import replace

import polars as pl

from cmgate.dataset.source import own_label
from cmgate.explain.blame import amounts, blamed, by_cell, places
from cmgate.explain.causes import explanation
from cmgate.explain.command import of_entries
from cmgate.explain.concentration import concentrations
from cmgate.matrices.evaluation import Comparison, Evaluation
from cmgate.matrices.scanned import ScannedTable
from cmgate.result.run_result import BREACHES
from cmgate.verdicts.judge import Verdicts

_status = pl.col("status")


def explained(
    table: ScannedTable, measurement: Comparison, verdicts: Verdicts, start: str | None
) -> Verdicts:
    """`start` is the command that repeats the run, if there is one."""
    gate, blames = table.source.gate, {}
    measured, checks = measurement.candidate, verdicts.checks
    breaches = checks.with_row_index("at").filter(_status.is_in(BREACHES), pl.col("rows") > 0)
    parts = Counter(limit.position for limit in verdicts.limits)
    summary, commands = list(verdicts.summary), []
    for (position,), entries in breaches.group_by("check", maintain_order=True):
        limit = verdicts.limits[position]
        found = places(limit, measured, entries)
        if found.is_empty():
            continue
        blame = blamed(limit, measurement, found)
        if start and own_label(gate):
            command = of_entries(start, limit, parts[limit.position] > 1)
            named = found.with_columns(command=command).select("at", "command")
            commands.append(named.join(_errors(measured, blame), on="at"))
        failing = blame.filter(_status == "fail")
        if (standing := failing if failing.height else blame.filter(_status != "waived")).height:
            blames[position] = standing
            why = explanation(limit, measurement, standing, gate.slicings)
            if any(why.values()):
                summary[position] = summary[position] | {"explanation": why}
    for position, note in concentrations(table, blames).items():
        summary[position] = summary[position] | {"notes": [*summary[position]["notes"], note]}
    if commands:
        told = pl.concat(commands).sort("at")
        checks = checks.with_columns(
            checks[name].clone().scatter(told["at"], told[name]) for name in ("errors", "command")
        )
    return replace(verdicts, checks=checks, summary=summary)


def _errors(measured: Evaluation, blame: pl.DataFrame) -> pl.DataFrame:
    """How many rows stand behind each entry."""
    sizes = pl.concat(
        part.select("at", "id", "class").join(
            amounts(measured, cell), on=["id", "class"], how="left", nulls_equal=True
        )
        for cell, part in by_cell(blame)
    )
    return sizes.group_by("at").agg(errors=pl.col("count").sum())
