"""Naming and numbering the segments of a plan, and rolling tallies up to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import polars as pl

from cmgate.counting.cardinality import too_many_segments
from cmgate.counting.count import tally_of
from cmgate.counting.tally import Tallies, Tally, roll_up
from cmgate.errors import listing, quoted
from cmgate.expressions.values import natural_order, segment_name
from cmgate.planning.plan import MAX_SEGMENTS, ROWS, Key, Plan, Slicing
from cmgate.result.frames import segment_columns

# The segments of one slicing. `values` follow the order of the columns asked for.
SLICING = pl.Schema({"id": pl.UInt32(), "rows": pl.Int64(), "values": pl.List(pl.String)})


@dataclass(frozen=True, eq=False)
class Coding:
    """The values of one segment column. Stored values that share a name share a code."""

    stored: pl.Series
    codes: pl.Series  # of each stored value
    names: pl.Series  # of each code, in natural order

    @classmethod
    def of(cls, key: Key, stored: pl.Series) -> "Coding":
        value, name = pl.col("stored"), pl.col("name")
        naming = key.bins.name(value) if key.bins else segment_name(value, stored.dtype)
        order = [value] if key.bins else natural_order(name)
        table = (
            stored.unique()
            .to_frame("stored")
            .with_columns(name=naming)
            .sort(order, nulls_last=True)
        ).with_columns(code=name.rle_id())
        return cls(table["stored"], table["code"], table.filter(name.is_first_distinct())["name"])

    def code(self, stored: pl.Expr) -> pl.Expr:
        return stored.replace_strict(self.stored, self.codes)


@dataclass(frozen=True, eq=False)
class Segments:
    """Overall is segment 0; each slicing's segments follow, in natural order."""

    plan: Plan
    codings: Mapping[str, Coding]
    found: Mapping[Slicing, pl.Series]  # the combinations of codes that occur, packed and sorted

    @classmethod
    def of(
        cls, plan: Plan, slicings: Sequence[Slicing], tallies: Tallies, table: str
    ) -> "Segments":
        used = dict.fromkeys(key for slicing in slicings for key in slicing)
        home = {key: tally_of(tallies, next(s for s in slicings if key in s)) for key in used}
        codings = {key: Coding.of(plan.keys[key], home[key].frame[key]) for key in used}
        partial = cls(plan, codings, {})
        coded = partial._coded(tallies, ROWS, {})
        combinations = pl.collect_all(
            tally_of(coded, s).frame.lazy().select(partial._packed(s, table).unique().sort())
            for s in slicings
        )
        found = {s: frame.to_series() for s, frame in zip(slicings, combinations, strict=True)}
        if sum(map(len, found.values())) - 1 > MAX_SEGMENTS:
            largest = max(found, key=lambda slicing: len(found[slicing]))
            raise too_many_segments(table, [plan.keys[key].column for key in largest])
        return cls(plan, codings, found)

    def __len__(self) -> int:
        return sum(map(len, self.found.values()))

    def frame(self) -> pl.DataFrame:
        """`id`, `by`, `values` and `label`."""
        frames = []
        for slicing, packed in self.found.items():
            by = [self.plan.keys[key].column for key in slicing]
            names: list[pl.Expr] = []
            rest = pl.first()
            for coding in (self.codings[key] for key in reversed(slicing)):
                size = len(coding.names)
                names.insert(0, pl.lit(coding.names).gather((rest % size).cast(pl.UInt32)))
                rest //= size
            frames.append(
                packed.to_frame("codes")
                .lazy()
                .with_columns(**segment_columns(by, names))
                .drop("codes")
            )
        return pl.concat(frames).with_row_index("id").collect()

    def id(self, slicing: Slicing) -> pl.Expr:
        """The id of a row's segment, from the codes of its keys."""
        order = list(self.found)
        first = sum(len(self.found[earlier]) for earlier in order[: order.index(slicing)])
        packed, found = self._packed(slicing), self.found[slicing]
        if len(found) < prod(len(self.codings[key].names) for key in slicing):
            packed = packed.replace_strict(found, pl.int_range(len(found), eager=True))
        return (packed + first).cast(pl.UInt32)

    def roll(
        self, tallies: Tallies, outcomes: Mapping[str, pl.Expr], name: str = ROWS
    ) -> pl.DataFrame:
        """A tally's measures by segment `id`, and by `outcomes` made from its keys."""
        coded = self._coded(tallies, name, outcomes)
        queries = []
        for slicing in self.found:
            tally = tally_of(coded, slicing, name)
            rolled = roll_up(tally.frame.lazy(), [*slicing, *outcomes], tally.measures)
            queries.append(rolled.select(self.id(slicing).alias("id"), *outcomes, *tally.measures))
        return pl.concat(pl.collect_all(queries))

    def _coded(self, tallies: Tallies, name: str, outcomes: Mapping[str, pl.Expr]) -> Tallies:
        coded = {}
        for (kind, group), tally in tallies.items():
            if kind == name:
                keys = {k: self.codings[k].code(pl.col(k)) for k in tally.keys if k in self.codings}
                frame = tally.frame.select(*tally.measures, **keys, **outcomes)
                coded[kind, group] = Tally((*keys, *outcomes), frame)
        return coded

    def _packed(self, slicing: Slicing, table: str = "") -> pl.Expr:
        """The codes as one number that sorts as they do."""
        room = prod(len(self.codings[key].names) for key in slicing)
        if room >= 2**127:
            raise too_many_segments(table, [self.plan.keys[key].column for key in slicing])
        dtype = pl.UInt32 if room < 2**31 else pl.Int128
        packed = pl.lit(0, dtype)
        for key in slicing:
            packed = packed * len(self.codings[key].names) + pl.col(key).cast(dtype)
        return packed

    def warnings(self) -> list[str]:
        found = []
        for key, coding in self.codings.items():
            if alike := differing_in_case(coding.names):
                found.append(
                    f"Column {quoted(self.plan.keys[key].column)} has values that differ only in"
                    f" letter case, such as {listing(alike, 3)}. They are separate segments."
                )
        return found


def differing_in_case(names: pl.Series) -> list[str]:
    """One set of distinct names that differ only in letter case, if there is any."""
    folded = names.str.to_lowercase()
    alike = folded.filter(folded.is_duplicated())
    return names.filter(folded == alike[0]).sort().to_list() if len(alike) else []


class SegmentIndex:
    """Looks up the segments of a slicing in a frame of `result_frames.SEGMENTS`."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        starts = frame.select(
            pl.arg_where(pl.col("by").ne_missing(pl.col("by").shift()))
        ).to_series()
        ends = [*starts[1:], frame.height]
        self._spans = {
            frozenset(by): (by, frame[start:end])
            for by, start, end in zip(
                frame["by"].gather(starts).to_list(), starts, ends, strict=True
            )
        }

    def has(self, columns: Sequence[str]) -> bool:
        return frozenset(columns) in self._spans

    def slicing(self, columns: Sequence[str]) -> pl.DataFrame:
        """A frame of `SLICING`."""
        by, span = self._spans[frozenset(columns)]
        values = pl.col("values")
        if list(columns) != by:
            values = values.list.gather([by.index(name) for name in columns])
        return span.select("id", "rows", values)
