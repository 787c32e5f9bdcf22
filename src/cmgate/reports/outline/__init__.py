"""What the terminal, Markdown and notebook reports say, and in which order."""

from cmgate.reports import View, selection
from cmgate.reports.names import with_plain_ranges
from cmgate.reports.outline import (
    baseline,
    checks,
    classes,
    cutoffs,
    fairness,
    matrix,
    metrics,
    run,
    segments,
)
from cmgate.reports.outline.blocks import Section, note
from cmgate.result.run_result import RunResult

_MORE = "Add --verbose for the classes, metrics and segments."


def usual_top(result: RunResult) -> int:
    """The lines in a list or table when the user chose no number."""
    if not result.summary:
        return 20
    return 5 if result.passed else 10


def outline(result: RunResult, view: View) -> list[Section]:
    """The sections that have something to say. What needs acting on comes first."""
    result = with_plain_ranges(result)
    top = view.top or usual_top(result)
    sections = [
        run.description(result),
        run.error(result, 10 * top),
        checks.problems(result, 2 * top, per_check=view.top or top // 2),
        segments.findings(result, top),
        run.warnings(result, 4 * top),
        run.waivers(result, 4 * top),
        run.junk(result, top),
        checks.overview(result, 10 * top),
    ]
    if result.segments.height and not result.search:
        sections += matrix.sections(result, view, top)
        if view.verbose or not result.summary:
            sections += _background(result, view, top)
        else:
            tags = classes.per_class(result, top) if selection.has_tags(result) else None
            sections += [tags, Section("", [note(_MORE)])]
    return [section for section in sections if section and section.blocks]


def _background(result: RunResult, view: View, top: int) -> list[Section | None]:
    """What an audit is for, and a gate shows on request."""
    return [
        classes.per_class(result, max(top, 1 if view.top else 20)),
        metrics.overall(result, with_rest=not result.summary),
        baseline.overall(result),
        baseline.regressions(result, top),
        cutoffs.table(result),
        *cutoffs.proposals(result, top),
        segments.table(result, top),
        classes.tags_by_segment(result, top),
        *fairness.sections(result, top),
    ]
