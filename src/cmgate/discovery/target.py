"""What counts as an error: the metric as a state of each row, on each table that is searched."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cmgate.config.model import Gate
from cmgate.discovery.statistics import APART, BAD, BEFORE, GOOD, NOW, Design, Share
from cmgate.errors import ConfigError, listing, quoted
from cmgate.intervals import Floats
from cmgate.measure.classes import Classes
from cmgate.measure.confusion import Confusion
from cmgate.measure.model import Measured
from cmgate.measure.scan import Scan
from cmgate.measure.tables import Source
from cmgate.measure.tags import Tags
from cmgate.metrics.model import Metric, Wanted
from cmgate.metrics.registry import METRICS, find
from cmgate.plan.build import SIDES
from cmgate.plan.model import ROWS, Key, Plan
from cmgate.tally import STEP

STATE = "state"
_ACTUAL = "cmgate:actual"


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
        cls, wanted: Wanted, gate: Gate, measured: Measured, baseline: bool, paired: bool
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

    scan: Scan
    plan: Plan  # with no segment keys yet; its one outcome is STATE, null without a label

    @classmethod
    def of(cls, scan: Scan, target: Target, is_baseline: bool = False) -> "Side":
        reader = _of_classes if isinstance(scan.outcomes, Confusion) else _of_tags
        derived, cells = reader(scan, target.of)
        first, *second = (target.kind(model) for model in cells)
        state = first if is_baseline else sum(second, start=first * 3)
        state = pl.when(pl.col(_ACTUAL).is_not_null()).then(state)
        plan = Plan(
            where=scan.plan.where,
            window=scan.plan.window,
            keys={},
            slicings=((),),
            outcomes={STATE: Key(STATE, state, pl.UInt8())},
            tallies={ROWS: (STATE,)},
            measures={name: e for name, e in scan.plan.measures.items() if name != STEP},
            derived=derived,
        )
        return cls(scan, plan)

    @property
    def source(self) -> Source:
        return self.scan.source

    def keyed(self, keys: dict[str, Key], slicings: list[tuple[str, ...]]) -> Plan:
        return replace(self.plan, keys=keys, slicings=tuple(slicings))


# The columns to derive, and for each model the condition under which a row is in each cell
_Read = tuple[dict[str, pl.Expr], list[dict[str, pl.Expr]]]


def _cells(right: pl.Expr, invalid: pl.Expr, has: pl.Expr, says: pl.Expr) -> dict[str, pl.Expr]:
    of_rows = {"right": right, "wrong": ~right, "invalid": invalid, "valid": ~invalid}
    return of_rows | {"tp": has & says, "fn": has & ~says, "fp": ~has & says, "tn": ~has & ~says}


def _of_classes(scan: Scan, of: str | None) -> _Read:
    outcomes, actual = scan.outcomes, pl.col(_ACTUAL)
    assert isinstance(outcomes, Confusion)
    names = outcomes.classes.names
    found = of and outcomes.classes.find(of)
    position = names.index(found) if found else len(names)
    derived, cells = {_ACTUAL: outcomes.truth(of_rows=True)}, []
    for side in SIDES[: len(scan.models)]:
        derived[f"cmgate:{side}"] = outcomes.prediction(side, of_rows=True)
        given = pl.col(f"cmgate:{side}")
        said = outcomes.counted_as(given, actual)
        cells.append(
            _cells(
                said.eq_missing(actual),
                given.is_null(),
                actual == position,
                said.eq_missing(position),
            )
        )
    return derived, cells


def _of_tags(scan: Scan, of: str | None) -> _Read:
    outcomes = scan.outcomes
    assert isinstance(outcomes, Tags)
    plan = outcomes.counted_plan
    named = {name: key.expr for name, key in plan.outcomes.items()}
    found = of and outcomes.classes.find(of)
    tags = outcomes.spellings(found) if found else []

    def holds(side: str) -> pl.Expr:
        among = pl.element().cast(pl.String).is_in(pl.Series(tags, dtype=pl.String).implode())
        return named[side].list.eval(among).list.any().fill_null(False)

    cells = [
        _cells(named[f"{side} exact"], named[f"{side} invalid"], holds("actual"), holds(side))
        for side in SIDES[: len(scan.models)]
    ]
    return dict(plan.derived), cells
