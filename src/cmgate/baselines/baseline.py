"""What every form of baseline gives the pipeline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from cmgate.counting.count import count
from cmgate.counting.tally import Tallies
from cmgate.dataset.source import Source
from cmgate.gate.model import Gate
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable
from cmgate.planning.plan import Plan

Count = Callable[[Source, Plan], Tallies]
Scan = Callable[["OpenBaseline"], ScannedTable]  # of other rows, for what the baseline must give


def count_alone(source: Source, plan: Plan) -> Tallies:
    return count(source.rows, plan)


@dataclass(frozen=True, eq=False)
class OpenBaseline:
    """A baseline before the candidate is scanned."""

    candidate: Source  # its rows, with the columns of a paired baseline joined on
    compare: Callable[[ScannedTable, Scan], Comparison]  # once the candidate is scanned
    paired: Gate | None = None  # reads a paired baseline's columns from those rows
    flags: Mapping[str, pl.Expr] = field(default_factory=dict)  # for that scan to count
    other_rows: Source | None = None  # of an independent sample in a table
    count: Count = count_alone  # many windows of one table may share a scan
    validated: bool = False  # and then their columns need checking only once


def alone(source: Source, *warnings: str) -> OpenBaseline:
    """There is nothing to compare with."""

    def compare(table: ScannedTable, _: Scan) -> Comparison:
        return Comparison(table.measured[0], warnings=[*table.warnings, *warnings])

    return OpenBaseline(source, compare)
