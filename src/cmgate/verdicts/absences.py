"""Nothing vanishes from a check: what should have been judged and was not gets a failing entry.

That is a class or segment that the check names, one that the baseline has, every value of a column
that the check is by, or anything at all.
"""

from collections.abc import Sequence
from functools import reduce

import polars as pl

from cmgate.errors import listing, quoted, suggestion
from cmgate.gate.model import Check
from cmgate.matrices.evaluation import Evaluation
from cmgate.metrics.definition import POSITIVES, PREDICTED_ROWS
from cmgate.verdicts.entries import JUDGED, Entries, absent, absent_entries
from cmgate.verdicts.limits import Limit
from cmgate.verdicts.phrases import quantity
from cmgate.verdicts.selection import meant, value_in

_MOST_HINTS = 5  # the nearest spelling is slow to find
_BEYOND_CHANCE = 1e-6


def class_not_found(check: Check, measured: Evaluation, of: str | None) -> pl.DataFrame | None:
    """An entry for the class that the check names, if no label or prediction has it."""
    if check.class_ is None:
        return None
    found = measured.counts.classes.filter(pl.col("id") == 0, "present")["class"].to_list()
    if of in found:
        return None
    reason = f"no row has the class {quoted(check.class_)}; the classes found are {listing(found)}."
    return absent(reason + suggestion(check.class_, found[:1000]), of=of)


def segments_not_found(limit: Limit, measured: Evaluation, of: str | None) -> list[pl.DataFrame]:
    """Entries for the segments that the check names, and the table lacks."""
    check = limit.check
    if not check.segment:
        return []
    segments, columns = measured.segments.slicing(check.slicing), list(check.segment)
    places = {str(i): column for i, column in enumerate(columns)}  # a name may read as a pattern
    found = segments.select(**{i: value_in(check.slicing, column) for i, column in places.items()})
    sizes = "predicted_rows" if limit.wanted.support is PREDICTED_ROWS else "rows"
    present = found.filter(measured.counts.totals[sizes].gather(segments["id"]) > 0)
    named = {
        i: meant(found[i], check.segment[c]).unique(maintain_order=True) for i, c in places.items()
    }
    crossed = reduce(
        lambda left, right: left.join(right, how="cross", maintain_order="left_right"),
        (values.to_frame(i) for i, values in named.items()),
    )
    lacking = crossed.join(
        present, on=list(places), how="anti", nulls_equal=True, maintain_order="left"
    )
    if lacking.is_empty():
        return []
    reasons = pl.DataFrame([_unknown(c, lacking[i], named[i], found[i]) for i, c in places.items()])
    entries = pl.DataFrame(
        {
            "values": lacking.select(pl.concat_list(pl.all())).to_series(),
            "absent": reasons.select(
                pl.coalesce(pl.all(), pl.lit("no labelled row is in this segment"))
            ).to_series(),
        }
    )
    return [absent_entries(entries, columns, of)]


def _unknown(column: str, values: pl.Series, named: pl.Series, found: pl.Series) -> pl.Series:
    """For each of these values of a column that no row has, a sentence that says so."""
    known = found.unique(maintain_order=True)
    unknown = named.filter(~named.is_in(known.implode(), nulls_equal=True))
    rest = f" in {quoted(column)}; the values found are {listing(known)}."
    spellings = known.drop_nulls().head(1000).to_list()
    reasons = [
        f"no row has {quoted(value)}{rest}{suggestion(value, spellings) if i < _MOST_HINTS else ''}"
        for i, value in enumerate(unknown)
    ]
    return values.replace_strict(unknown, pl.Series(reasons, dtype=pl.String), default=None)


def lost_since_baseline(
    limit: Limit, now: pl.DataFrame, before: pl.DataFrame, share: float
) -> pl.DataFrame:
    """Entries for the segments and classes that the baseline has, and the candidate lacks.

    `now` and `before` are their estimates, and `share` is the baseline's of all their rows.
    """
    before = before.filter(pl.col("support") >= limit.check.min_support, pl.col("rows") > 0)
    kept = now.filter(pl.col("rows") > 0)
    segments = _without(before, kept, ["values"])
    lost = [_lost(segments, "this segment", pl.col("rows"), share)]
    if limit.wanted.support is POSITIVES or limit.check.per_class:
        labelled = pl.col("positives") > 0
        unmeasured = pl.col("value").is_null() & pl.col("silent").is_null()
        classes = before.filter(labelled, pl.col("values").is_in(kept["values"].implode()))
        classes = _without(classes, kept.filter(labelled | ~unmeasured), ["values", "class"])
        found = _lost(classes, "labels of this class", pl.col("positives"), share)
        # A check by segment skips one that has no positives, unless that cannot be chance.
        lost.append(
            found if limit.check.per_class else found.filter(pl.col("chance") < _BEYOND_CHANCE)
        )
    return pl.concat(lost)


def classes_lost_from_average(
    limit: Limit, candidate: Evaluation, baseline: Evaluation, share: float
) -> list[pl.DataFrame]:
    """An average over classes rises when a hard class is gone from the whole table."""
    wanted = limit.wanted
    if not any(
        w.average == "macro" or w.name == "balanced_accuracy" for w in (wanted, *wanted.ingredients)
    ):
        return []
    now, before = (
        side.counts.classes.filter(pl.col("id") == 0, pl.col("support") > 0)
        for side in (candidate, baseline)
    )
    kept = [baseline.classes.find(name) or name for name in now["class"]]
    lost = before.filter(~pl.col("class").is_in(kept), pl.col("support") >= limit.check.min_support)
    if lost.is_empty():
        return []
    rows = int(lost["support"].sum())
    reason = (
        f"the candidate has no labels of {listing(lost['class'], 5)}, where the baseline has"
        f" {rows:,}, so the two averages are not over the same classes"
    )
    largest = lost.select(pl.col("support").max()).item()
    chance = min(lost.height * share**largest, 1.0)
    return [absent(reason).with_columns(silent="absent", absent=None, chance=chance)]


def _without(frame: pl.DataFrame, other: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    return frame.join(other, on=on, how="anti", nulls_equal=True, maintain_order="left")


def _lost(before: pl.DataFrame, what: str, rows: pl.Expr, share: float) -> pl.DataFrame:
    return before.select(
        "by",
        "values",
        "label",
        "class",
        baseline_value="value",
        support=0,
        rows=0,
        silent=f"the candidate lacks {what}, where the baseline has " + quantity(rows, "row"),
        chance=share ** (rows / pl.col("cluster_size")),  # that they all fell to the baseline
    )


def nothing_judged(check: Check, entries: Entries, members: pl.DataFrame) -> list[pl.DataFrame]:
    """An entry for a check that judged nothing, or only the missing value of a column."""
    if entries.frame["absent"].count() and not entries.judged.any():
        return []
    if not entries.judged.any():
        cause = "it covers no segment"
        for label, why in entries.frame.select("label", "skip").head(1).iter_rows():
            cause = f"every entry was skipped ({label}: {why})"
        return [absent(f"the check judged nothing: {cause}").with_columns(blind=True)]
    judged = members.filter(JUDGED, pl.col("rows") > 0)
    for column in check.slicing if judged.height else ():
        named = (check.segment or {}).get(column, ())
        if None not in named and judged.select(value_in(check.slicing, column).count()).item() == 0:
            reason = f"the check judged no value of {quoted(column)}, only the rows that lack one"
            return [absent(reason).with_columns(blind=True)]
    return []
