"""What the terminal and Markdown reports say, and in which order."""

from cmgate.reports import View
from cmgate.reports.outline import checks, classes, matrix, metrics, run, segments
from cmgate.reports.outline.blocks import Section
from cmgate.result.run_result import RunResult


def usual_top(result: RunResult) -> int:
    """The lines in a list or table when the user chose no number."""
    if not result.summary:
        return 20
    return 5 if result.passed else 10


def outline(result: RunResult, view: View) -> list[Section]:
    """The sections that have something to say. What needs acting on comes first."""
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
        brief = bool(result.summary) and result.passed
        sections += [
            *matrix.sections(result, view, top),
            None if brief else classes.per_class(result, max(top, 1 if view.top else 20)),
            None if brief else metrics.overall(result, with_rest=not result.summary),
            metrics.against_baseline(result),
            None if brief else metrics.cutoffs(result),
            segments.table(result, top),
            segments.fairness(result, top),
        ]
    return [section for section in sections if section and section.blocks]
