"""What counts as an error: the metric as a state of each row, on each table that is searched."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmgate.dataset.source import Source
from cmgate.discovery.statistics import APART, BAD, BEFORE, GOOD, NOW, Design, Share
from cmgate.errors import ConfigError, listing, quoted
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes
from cmgate.matrices.evaluation import Evaluation
from cmgate.matrices.row_outcomes import LABEL, Outcomes, outcomes_of
from cmgate.matrices.scanned import ScannedTable
from cmgate.metrics.counts import STEP
from cmgate.metrics.definition import Metric, Wanted
from cmgate.metrics.intervals.bounds import Floats
from cmgate.metrics.registry import METRICS, find
from cmgate.planning.main_scan import SIDES
from cmgate.planning.plan import ROWS, Key, Plan

STATE = "state"


def _share_of(metric: Metric) -> Metric:
    """F1 rises and falls with Jaccard, which is a plain share of rows."""
    return find("jaccard").metric if metric.name == "f1" else metric


def searchable(name: str) -> Wanted:
    """The metric, if it is a share of rows with a bad direction: those have a valid test."""
    usable = [m.name for m in METRICS if _share_of(m).hits and m.better]
    wanted = find(name)
    if wanted.name not in usable:
        raise ConfigError(
            f"discover has no valid test for {wanted.name}. Search by one of {', '.join(usable)}."
            f" To see {wanted.name} in each segment, use `cmgate audit --by COLUMN --metric`."
        )
    return wanted


@dataclass(frozen=True)
class Target:
    wanted: Wanted
    of: str | None  # the class, for a metric of one
    design: Design

    @classmethod
    def settle(
        cls, wanted: Wanted, gate: Gate, measured: Evaluation, baseline: bool, paired: bool
    ) -> "Target":
        if problem := measured.lacks(wanted):
            raise ConfigError(problem)
        share = _share_of(wanted.metric)
        below = {*share.hits, *share.misses}
        by_labels = ("tp" in below) == ("fn" in below) and ("fp" in below) == ("tn" in below)
        design: Design = "independent" if baseline else "alone"
        if paired:
            design = "paired" if by_labels else "overlapping"
        return cls(wanted, _class(wanted, gate, measured.classes), design)

    @property
    def higher_is_better(self) -> bool:
        return self.wanted.metric.better == "higher"

    def value(self, sums: Floats) -> float:
        """The metric, or candidate minus baseline."""
        evidence = self.wanted.metric.evidence
        assert evidence is not None
        sides = (NOW,) if self.design == "alone" else (NOW, BEFORE)
        shares = [Share.of(sums, side) for side in sides]
        hits = [(s.good if self.higher_is_better else s.bad) / s.total for s in shares]
        now, *before = evidence.link(np.array(hits))
        return float(now - sum(before))

    def kind(self, cells: dict[str, pl.Expr]) -> pl.Expr:
        """What a row is to the metric, given the condition for each cell."""
        share = _share_of(self.wanted.metric)
        good, bad = (share.hits, share.misses)[:: 1 if self.higher_is_better else -1]
        is_bad, is_good = (pl.any_horizontal(cells[c] for c in side) for side in (bad, good))
        return pl.when(is_bad).then(BAD).when(is_good).then(GOOD).otherwise(APART).cast(pl.UInt8)


def _class(wanted: Wanted, gate: Gate, classes: Classes) -> str | None:
    if not wanted.of_class:
        return None
    found = classes.positive or (gate.positive and classes.find(gate.positive))
    if not found:
        named = f", and {quoted(gate.positive)} is not among them" if gate.positive else ""
        raise ConfigError(
            f"{wanted.name} is of one class. The classes are {listing(classes.names)}{named}."
            " Name the class with --positive, or search by error_rate."
        )
    return found


@dataclass(frozen=True, eq=False)
class Side:
    """A table to search: the candidate's, or that of a baseline which is not paired with it."""

    scan: ScannedTable
    plan: Plan  # with no segment keys yet; its one outcome is STATE, null without a label

    @classmethod
    def of(cls, scan: ScannedTable, target: Target, is_baseline: bool = False) -> "Side":
        outcomes, classes = outcomes_of(scan), scan.outcomes.classes
        found = target.of and classes.find(target.of)
        # A class that this table lacks gets a position that no label or prediction has.
        position = classes.names.index(found) if found else len(classes.names) + 1
        first, *second = (
            target.kind(_cells(outcomes, side, position)) for side in SIDES[: len(scan.models)]
        )
        state = first if is_baseline else sum(second, start=first * 3)
        state = pl.when(LABEL.is_not_null()).then(state)
        plan = Plan(
            where=scan.plan.where,
            window=scan.plan.window,
            keys={},
            slicings=((),),
            outcomes={STATE: Key(STATE, state, pl.UInt8())},
            tallies={ROWS: (STATE,)},
            measures={name: e for name, e in scan.plan.measures.items() if name != STEP},
            derived=outcomes.columns,
        )
        return cls(scan, plan)

    @property
    def source(self) -> Source:
        return self.scan.source

    def keyed(self, keys: dict[str, Key], slicings: list[tuple[str, ...]]) -> Plan:
        return replace(self.plan, keys=keys, slicings=tuple(slicings))


def _cells(outcomes: Outcomes, side: str, position: int) -> dict[str, pl.Expr]:
    """The condition under which a row is in each cell, for one model and one class."""
    right, invalid = outcomes.right(side), outcomes.invalid(side)
    has, says = outcomes.holds("label", position), outcomes.holds(side, position)
    abstained = outcomes.abstains(side)
    of_rows = {"right": right, "wrong": ~right, "invalid": invalid, "valid": ~invalid}
    of_class = {"tp": has & says, "fn": has & ~says, "fp": ~has & says, "tn": ~has & ~says}
    answers = {cell: holds & ~abstained for cell, holds in (of_rows | of_class).items()}
    return answers | {"abstained": abstained, "answered": ~abstained}
