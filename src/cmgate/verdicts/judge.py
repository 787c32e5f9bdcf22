"""Judging all of a gate's checks, with one error budget for the run."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from math import floor, isfinite
from typing import cast

import polars as pl

from cmgate.errors import ConfigError, counted, quoted
from cmgate.gate.model import Gate
from cmgate.matrices.evaluation import Comparison
from cmgate.result.frames import CHECKS
from cmgate.result.run_result import (
    STATUS_ORDER,
    CheckStatus,
    CheckSummary,
    Status,
    Suspicion,
    WaiverUse,
)
from cmgate.verdicts.absences import class_not_found, nothing_judged, segments_not_found
from cmgate.verdicts.change import change_entries
from cmgate.verdicts.decide import chances_to_fail, decide, tail_of, too_small
from cmgate.verdicts.disparity import reference_entries, spread_entries
from cmgate.verdicts.entries import (
    JUDGED,
    Entries,
    absent,
    class_of,
    estimated,
    stacked,
    value_entries,
    with_every_class,
)
from cmgate.verdicts.limits import Limit, limits_of
from cmgate.verdicts.reasons import reason
from cmgate.verdicts.recent import ENOUGH_RUNS
from cmgate.verdicts.selection import covered
from cmgate.verdicts.waivers import use_of, waive

_SKIPPED_SHARE = 0.1  # of rows, above which the run warns
_DECIDED = [name for name in CHECKS if name not in ("errors", "command")]
_status = pl.col("status")


@dataclass(frozen=True, eq=False)
class Verdicts:
    checks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=CHECKS))
    limits: list[Limit] = field(default_factory=list)  # one for each of `summary`
    summary: list[CheckSummary] = field(default_factory=list)
    waivers: list[WaiverUse] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def status(self) -> Status:
        found = {check["status"] for check in self.summary} - {"pass"}
        return "fail" if "fail" in found else "warn" if found else "pass"


@dataclass(frozen=True, eq=False)
class _Case:
    """A limit with what it is judged on."""

    limit: Limit
    entries: Entries
    members: pl.DataFrame  # the segments behind the entries
    only_warns: bool


def judge(gate: Gate, comparison: Comparison, today: date) -> Verdicts:
    limits = list(limits_of(gate))
    cases = [_gather(gate, limit, comparison) for limit in limits]
    tails = _tails(cases, gate.confidence)
    decided = pl.collect_all(
        (
            decide(case.limit, case.entries, tail).with_columns(
                reason=reason(case.limit, bool(comparison.earlier)), check=i
            )
            for i, (case, tail) in enumerate(zip(cases, tails, strict=True))
        ),
        engine="in-memory",
    )

    frames, summary, warnings = [], [], []
    waived: Counter[int] = Counter()
    for case, tail, frame in zip(cases, tails, decided, strict=True):
        limit = case.limit
        for i, waiver in enumerate(gate.waivers):
            if waiver.check == limit.name:
                frame, spared = waive(frame, waiver, today)
                waived[i] += spared
        frame, notes = _tolerate(limit, frame, case.only_warns)
        (skipped, share), small = _skipped(case.members), too_small(limit, case.entries, tail)
        if skipped:
            notes.append(
                f"{counted(skipped, 'row')} ({share:.1%}) in skipped segments went unjudged."
            )
        if share > _SKIPPED_SHARE:
            warnings.append(f"The check {quoted(limit.name)} skipped {share:.1%} of its rows.")
        if small:
            nouns = (
                ("entry is", "entries are")
                if limit.check.per_class
                else ("segment is", "segments are")
            )
            notes.append(f"{counted(small, *nouns)} too small ever to fail.")
        summary.append(_summary(gate, limit, frame, skipped, small, notes))
        frames.append(frame[_DECIDED])
    waivers = [use_of(waiver, today, waived[i]) for i, waiver in enumerate(gate.waivers)]
    warnings += [
        f"The waiver of {quoted(w['check'])} expired on {w['until']}, and no longer applies."
        for w in waivers
        if w["expired"]
    ]
    if _too_few_runs(comparison) and any(limit.kind == "change" for limit in limits):
        runs = counted(len(comparison.earlier or ()), "earlier run")
        warnings.append(
            Suspicion(f"With only {runs}, limits on change cannot fail. That takes {ENOUGH_RUNS}.")
        )
    return Verdicts(_as_checks(frames), limits, summary, waivers, list(dict.fromkeys(warnings)))


def _tails(cases: list[_Case], confidence: float) -> list[float]:
    """Checks that only warn cannot fail a run, so they have an error budget of their own."""
    tests: Counter[bool] = Counter()
    for case in cases:
        tests[case.only_warns] += chances_to_fail(case.limit, case.entries)
    return [tail_of(c.limit, c.entries, confidence, tests[c.only_warns]) for c in cases]


def _gather(gate: Gate, limit: Limit, comparison: Comparison) -> _Case:
    try:
        entries, members = entries_of(limit, comparison)
    except ConfigError as error:
        where = gate.locate("checks", limit.position, "metric")
        raise ConfigError(where + error.marked) from None
    members = entries.frame if members is None else stacked([members])
    entries = entries.plus(nothing_judged(limit.check, entries, members))
    too_early = comparison.baseline is None or _too_few_runs(comparison)
    only_warns = limit.check.severity == "warn" or (limit.kind == "change" and too_early)
    return _Case(limit, entries, members, only_warns)


def _too_few_runs(comparison: Comparison) -> bool:
    return comparison.earlier is not None and len(comparison.earlier) < ENOUGH_RUNS


def entries_of(limit: Limit, comparison: Comparison) -> tuple[Entries, pl.DataFrame | None]:
    """A limit's entries; and for a spread, those of the segments that it is taken over."""
    check, members = limit.check, None
    if problem := comparison.candidate.lacks(limit.wanted):
        raise ConfigError(problem)
    candidate = with_every_class(limit, comparison.candidate)
    of = class_of(limit, candidate)
    if (missing := class_not_found(check, candidate, of)) is not None:
        return Entries(missing), None
    if limit.kind == "value":
        entries = value_entries(limit, candidate, of)
    elif limit.kind == "change" and comparison.baseline:
        entries = change_entries(limit, comparison, comparison.baseline, of)
    elif limit.kind == "change":
        entries = Entries(absent("the baseline does not exist yet, so nothing was compared"))
    elif check.reference is not None:
        entries = reference_entries(limit, candidate, of)
    else:
        segments = covered(check, candidate.segments.slicing(check.slicing))
        members = estimated(limit, candidate, of, segments)
        entries = spread_entries(limit, candidate, of, members)
    return entries.plus(segments_not_found(limit, candidate, of)), members


def _tolerate(
    limit: Limit, frame: pl.DataFrame, only_warns: bool
) -> tuple[pl.DataFrame, list[str]]:
    """Turn failures into warnings where `severity` or `max_failing` says so."""
    if not (only_warns or limit.check.max_failing):
        return frame, []
    failing = _status == "fail"
    tolerated, notes = pl.lit(False), []
    failures, judged = frame.select(failures=(failing & JUDGED).sum(), judged=JUDGED.sum()).row(0)
    if limit.check.max_failing and failures:
        allowed = floor(limit.check.max_failing * judged + 1e-9)
        notes.append(
            f"{failures:,} of {judged:,} entries breach, and `max_failing` allows {allowed:,}."
        )
        if failures <= allowed:
            tolerated = JUDGED
    return frame.with_columns(
        status=pl.when(failing & (tolerated | only_warns)).then(pl.lit("warn")).otherwise(_status)
    ), notes


def _skipped(members: pl.DataFrame) -> tuple[int, float]:
    """The rows of the segments in which nothing was judged, and their share."""
    if not members["skip"].count():
        return 0, 0.0
    segments = (
        members.filter(pl.col("rows") > 0)
        .group_by("id")
        .agg(pl.col("rows").first(), skipped=pl.col("skip").is_not_null().all())
    )
    rows = int(segments.filter("skipped")["rows"].sum())
    return rows, rows / max(int(segments["rows"].sum()), 1)


def _summary(
    gate: Gate, limit: Limit, frame: pl.DataFrame, skipped: int, small: int, notes: list[str]
) -> CheckSummary:
    found = dict(frame["status"].value_counts().iter_rows())
    entries: dict[str, int] = {status: found[status] for status in STATUS_ORDER if status in found}
    measured = frame.filter(_status == next(iter(entries)), JUDGED, pl.col("value").is_finite())
    worst = measured["value"][measured["shortfall"].arg_max() or 0] if measured.height else None
    allowed = [None if limit.kind == "gap" else limit.low, limit.high]
    return CheckSummary(
        name=limit.name,
        metric=limit.wanted.key,
        kind=limit.kind,
        by=list(limit.check.slicing),
        limit=limit.stated,
        allowed=[edge if edge is not None and isfinite(edge) else None for edge in allowed],
        evidence=limit.evidence,
        severity="warn" if limit.check.severity == "warn" else "error",
        file=gate.file_of("checks", limit.position),
        line=gate.line("checks", limit.position),
        status=cast(CheckStatus, next(iter(entries))),
        entries=entries,
        worst=worst,
        skipped_rows=skipped,
        too_small=small,
        notes=notes,
    )


def _as_checks(frames: list[pl.DataFrame]) -> pl.DataFrame:
    numbers = pl.col("value", "low", "high")
    frame = pl.concat(frames, how="vertical_relaxed").with_columns(
        pl.when(numbers.is_finite()).then(numbers), errors=None, command=None
    )
    return frame.select(CHECKS.names()).cast(dict(CHECKS))  # type: ignore[arg-type]
