"""The fairness tables: each group's rates against those of a reference group."""

from typing import Any

import polars as pl

from cmgate.reports import selection
from cmgate.reports.outline.blocks import Block, Cell, Section, filled_table, more, quiet
from cmgate.reports.outline.metrics import heading
from cmgate.reports.wording import amount, interval, number, reference_words, signed
from cmgate.result.run_result import RunResult


def sections(result: RunResult, top: int) -> list[Section]:
    """A section for each slicing, with a table for each metric."""
    found = []
    for cells, left_out in selection.fairness_groups(result, top):
        blocks: list[Block] = [_table(part) for part in cells.partition_by("metric")]
        blocks += more(left_out, "group")
        found.append(Section("Fairness", blocks, f"against {reference_words(result, cells)}"))
    return found


def _table(cells: pl.DataFrame) -> Block:
    metric = "rate" if cells["count"].is_not_null().any() else heading(cells["metric"][0])
    header = ["group", "rows", "selected", metric, "interval", "gap", "ratio", "interval"]
    groups = cells.sort("gap", descending=True, nulls_last=True, maintain_order=True)
    return filled_table(header, [*map(_row, groups.to_dicts())])


def _row(group: dict[str, Any]) -> list[Cell]:
    against: list[Cell] = [
        signed(group["gap"]),
        number(group["ratio"], 2),
        quiet(interval([group["ratio_low"], group["ratio_high"]], 2)),
    ]
    return [
        group["label"],
        amount(group["rows"]),
        "" if group["count"] is None else amount(group["count"]),
        number(group["value"]),
        quiet(interval([group["low"], group["high"]])),
        *(["", "", quiet("reference")] if group["id"] == group["reference"] else against),
    ]
