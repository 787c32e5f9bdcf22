"""The entries of a check: one for each segment and class that it covers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import polars as pl

from cmgate.errors import listing, quoted, suggestion
from cmgate.expressions.values import class_name, class_names, segment_names
from cmgate.gate.model import Check
from cmgate.matrices.classes import need_positive
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.intervals.bounds import Bound, Shares
from cmgate.result.frames import CHECKS
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import naming, quantity

_AS_IN_RESULTS = ("by", "values", "label", "class", "value", "baseline_value", "support", "rows")
# What every kind of entry has. At most one of the last three is set; each is a reason.
COLUMNS = pl.Schema(
    {
        **{name: CHECKS[name] for name in _AS_IN_RESULTS},
        "sides": pl.String(),  # the two values behind a gap, a ratio or a change
        "chance": pl.Float64(),  # that a healthy model is as `silent`
        "silent": pl.String(),  # the model left it undefined: a breach
        "skip": pl.String(),
        "absent": pl.String(),  # there is nothing to judge: a failure
    }
)
JUDGED = pl.col("skip").is_null() & pl.col("absent").is_null()
_NO_ENTRIES = pl.DataFrame(schema=COLUMNS)


@dataclass(frozen=True, eq=False)
class Entries:
    frame: pl.DataFrame  # `COLUMNS`, and whatever `bound` needs
    bound: Callable[[pl.DataFrame], Bound] | None  # for some rows of the frame

    @classmethod
    def of(
        cls, frames: Sequence[pl.DataFrame], bound: Callable[[pl.DataFrame], Bound] | None
    ) -> "Entries":
        return cls(pl.concat([_NO_ENTRIES, *frames], how="diagonal_relaxed"), bound)

    @cached_property
    def judged(self) -> pl.Series:
        """`JUDGED`, for each entry."""
        return self.frame.select(JUDGED).to_series()

    def overruled(self, frames: Sequence[pl.DataFrame]) -> "Entries":
        """With these further entries, which replace any of the same segment that have no rows."""
        if not frames:
            return self
        labels = pl.concat(frame["label"] for frame in frames)
        replaced = (pl.col("rows") == 0) & pl.col("label").is_in(labels.implode())
        return Entries.of([self.frame.filter(~replaced), *frames], self.bound)


def matching(
    segments: pl.DataFrame, columns: Sequence[str], selection: Mapping[str, Sequence[str | None]]
) -> pl.Expr:
    """Whether a segment, with its values in `v0`, `v1` and so on, is among those selected."""
    conditions = []
    for column, typed in selection.items():
        name = f"v{columns.index(column)}"
        conditions.append(
            pl.col(name).is_in(meant(segments[name], typed).implode(), nulls_equal=True)
        )
    return pl.all_horizontal(conditions)


def meant(found: pl.Series, typed: Sequence[str | None]) -> pl.Series:
    """The segment that each typed value means: the one so named, or else the one equal to it.

    So `1.0` finds 1 and `true` finds 1, while `1.10` and `1.1` stay apart where both occur.
    """

    def loose(name: pl.Expr) -> pl.Expr:
        return class_name(name, pl.String()).str.replace(r"^(-?\d+\.\d*[1-9])0+$", "${1}")

    names = pl.Series("name", segment_names(typed), pl.String)
    found = found.unique()
    known = names.is_in(found.implode(), nulls_equal=True)
    if known.all():
        return names
    alike = (
        found.drop_nulls()
        .to_frame("found")
        .with_columns(key=loose(pl.first()))
        .unique("key", keep="none")
    )
    other = loose(pl.first()).replace_strict(
        alike["key"], alike["found"], default=None, return_dtype=pl.String
    )
    return (
        names.to_frame()
        .select(pl.when(known).then(pl.first()).otherwise(other.fill_null(pl.first())))
        .to_series()
    )


def class_of(limit: Limit, measured: Evaluation) -> str | None:
    """The class that a check is of; None for each class, or for the whole matrix."""
    check = limit.check
    if not limit.wanted.of_class or check.per_class:
        return None
    if check.class_ is None:
        return need_positive(measured.classes, limit.wanted.name)
    return measured.classes.find(check.class_) or class_names([check.class_])[0]


def covered(check: Check, segments: pl.DataFrame) -> pl.DataFrame:
    """Those of a slicing's segments that the check covers."""
    if check.segment:
        segments = segments.filter(matching(segments, check.slicing, check.segment))
    if check.exclude:
        segments = segments.filter(~matching(segments, check.slicing, check.exclude))
    return segments


def estimated(
    limit: Limit, measured: Evaluation, of: str | None, segments: pl.DataFrame
) -> pl.DataFrame:
    """The metric in each of these segments, and whether it can be judged there."""
    every = measured.estimates(limit.wanted, of)
    frame = segments.drop("rows").join(every, on="id", maintain_order="left_right")
    least, support = limit.check.min_support, pl.col("support")
    undefined = f"{limit.wanted.key} is undefined: " + pl.col("cause")
    by_model = pl.col("witnesses") > 0
    small = quantity(support, limit.wanted.support.noun) + f", fewer than min_support {least}"
    skip = pl.when(support < least).then(small).when(~by_model).then(undefined)
    # A segment may miss more rows than most and still meet its limit, so the rate is never taken
    # to be better than a coin's.
    usual = pl.max_horizontal("overall_miss_rate", 0.5)
    return frame.with_columns(
        **naming(limit.check.slicing),
        skip=skip,
        silent=pl.when(by_model & skip.is_null()).then(undefined),
        chance=pl.when(by_model).then(usual ** pl.col("witnesses")),
    )


def absent(
    reason: str,
    columns: Sequence[str] = (),
    values: Sequence[str | None] = (),
    of: str | None = None,
) -> pl.DataFrame:
    """An entry that fails because there is nothing to judge."""
    names = {f"v{i}": pl.lit(value, pl.String) for i, value in enumerate(values)}
    entry = pl.DataFrame({"absent": [reason]}).with_columns(
        pl.lit(of, pl.String).alias("class"), support=0, rows=0, **names
    )
    return entry.with_columns(**naming(columns)).drop(names)


def class_not_found(check: Check, measured: Evaluation, of: str | None) -> list[pl.DataFrame]:
    """An entry for the class that the check names, if no label or prediction has it."""
    if check.class_ is None:
        return []
    found = measured.counts.classes.filter(pl.col("id") == 0, "present")["class"].to_list()
    if of in found:
        return []
    reason = f"no row has the class {quoted(check.class_)}; the classes found are {listing(found)}."
    return [absent(reason + suggestion(check.class_, found[:1000]), of=of)]


def not_found(check: Check, measured: Evaluation, of: str | None) -> list[pl.DataFrame]:
    """Entries for the segments that the check names, and the table lacks."""
    if not check.segment:
        return []
    segments = measured.segments.slicing(check.slicing)
    found = {column: segments[f"v{check.slicing.index(column)}"] for column in check.segment}
    present = set(pl.DataFrame(found).filter(segments["rows"] > 0).unique().iter_rows())
    named = product(*(meant(found[column], typed) for column, typed in check.segment.items()))
    seen = {
        column: values.unique(maintain_order=True).to_list() for column, values in found.items()
    }

    def why(values: Sequence[str | None]) -> str:
        for (column, known), value in zip(seen.items(), values, strict=True):
            if value not in known:
                hint = suggestion(value, filter(None, known[:1000]))
                return (
                    f"no row has {quoted(value)} in {quoted(column)};"
                    f" the values found are {listing(known)}.{hint}"
                )
        return "no labelled row is in this segment"

    return [
        absent(why(v), list(check.segment), v, of) for v in dict.fromkeys(named) if v not in present
    ]


def shares_of(limit: Limit, measured: Evaluation) -> Callable[[pl.DataFrame, str], Shares] | None:
    """How to get the shares behind entries, from their columns with a prefix."""
    evidence = limit.wanted.evidence(measured.classes.task)
    return (
        None if evidence is None else lambda frame, prefix: Shares.of(frame, evidence.link, prefix)
    )


def beside(frame: pl.DataFrame, other: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """Add the matching row of other entries, as `their_value` and so on."""
    theirs = other.rename(lambda name: name if name in on else f"their_{name}")
    return frame.join(theirs, on=on, how="left", nulls_equal=True, maintain_order="left")


def value_entries(limit: Limit, measured: Evaluation, of: str | None) -> Entries:
    segments = covered(limit.check, measured.segments.slicing(limit.check.slicing))
    shares = shares_of(limit, measured)
    frames = [estimated(limit, measured, of, segments)]
    return Entries.of(frames, shares and (lambda frame: shares(frame, "").bound))
