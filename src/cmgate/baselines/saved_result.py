"""A saved result as a baseline."""

from cmgate.baselines.baseline import OpenBaseline, Scan
from cmgate.baselines.comparable import require_comparable
from cmgate.baselines.doubts import doubts_about
from cmgate.baselines.independent import SAME_COUNTS, independent, same_counts
from cmgate.baselines.saved_counts import measured_before
from cmgate.dataset.source import Source
from cmgate.matrices.evaluation import Comparison
from cmgate.matrices.scanned import ScannedTable
from cmgate.result.run_result import RunResult


def saved_result(source: Source, content: bytes, name: str) -> OpenBaseline:
    result = RunResult.from_json(content, name)

    def compare(table: ScannedTable, _: Scan) -> Comparison:
        baseline = measured_before(result, name, source.gate)
        require_comparable(table, result, name)
        warnings = doubts_about(baseline, result.warnings, failed=result.status == "fail")
        if same_counts(table.measured[0], baseline):
            warnings.append(SAME_COUNTS)
        cutoff, ours = result.run.get("cutoff"), source.gate.cutoff
        other_cutoff = cutoff is not None and cutoff != str(ours)
        shown = f"{name}, made with cutoff {cutoff}" if other_cutoff else name
        shown += ", an estimate" if result.run.get("estimated") else ""
        return independent(table, baseline, shown, warnings)

    return OpenBaseline(source, compare)
