"""Sections about the baseline: all rows beside it, and the segments that got worse."""

from cmgate.errors import counted
from cmgate.reports import changes
from cmgate.reports.outline.blocks import Block, Cell, Line, Section, Span, filled_table, more
from cmgate.reports.outline.metrics import heading, headline, row
from cmgate.reports.wording import amount, interval, metric_value, number, signed
from cmgate.result.run_result import RunResult

_COMPARED = ("baseline", "candidate", "change", "", "interval")


def change_cells(
    value: float | None, baseline: float | None, direction: str | None
) -> tuple[Span, Span]:
    """Candidate minus baseline, and the word for it."""
    if value is None or baseline is None:
        return Span(number(None)), Span("")
    tone = changes.TONES.get(direction or "", "quiet" if direction == "noise" else "")
    return Span(signed(value - baseline), tone), Span(direction or "", tone)


def _compared(result: RunResult, metric: str, segment: int, direction: str | None) -> list[Cell]:
    """The cells under `_COMPARED`."""
    before, after = result.baseline[metric][segment], result.metrics[metric][segment]
    bounds = row(result.changes, segment).get(metric)
    return [
        metric_value(metric, before),
        metric_value(metric, after),
        *change_cells(after, before, direction),
        Span(interval(bounds), "quiet"),
    ]


def overall(result: RunResult) -> Section | None:
    names = [name for name in headline(result) if name in result.baseline]
    if not names:
        return None
    rows = [
        [name, *_compared(result, name, 0, changes.directions(result, name)[0])] for name in names
    ]
    blocks: list[Block] = [filled_table(["metric", *_COMPARED], rows)]
    before = row(result.baseline, 0)
    if before.get("fixed") is not None:
        fixed = Span(f"{counted(int(before['fixed']), 'row')} fixed", "pass")
        broken = Span(f"{counted(int(before['broken']), 'row')} broken", "fail")
        blocks.append(Line([fixed, ", ", broken]))
    pairing = "row by row" if result.run.get("paired") else "as independent samples"
    return Section("Against the baseline", blocks, f"compared {pairing}")


def regressions(result: RunResult, top: int) -> Section:
    """The segments that the candidate lacks, and those where it is worse beyond noise."""
    lost, worse = result.lost_segments, changes.regressions(result)
    blocks: list[Block] = [
        Line([f"{label} has rows in the baseline, but none now."], status="warn")
        for label in lost[:top]
    ]
    blocks += more(len(lost) - top, "lost segment")
    rows: list[list[Cell]] = [
        [
            result.segments["label"][at],
            heading(metric),
            amount(result.segments["rows"][at]),
            *_compared(result, metric, at, "worse")[:3],
        ]
        for at, metric in worse.head(top).rows()
    ]
    if rows:
        blocks.append(filled_table(["segment", "metric", "rows", *_COMPARED[:3]], rows, 2))
    blocks += more(worse.height - top, "segment")
    return Section("Segments that got worse", blocks, "beyond noise" if rows else "")
