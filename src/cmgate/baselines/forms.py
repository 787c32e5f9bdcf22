"""Telling which form of baseline a gate gives."""

from cmgate.baselines.baseline import OpenBaseline, alone
from cmgate.baselines.other_model import other_model
from cmgate.baselines.saved_result import saved_result
from cmgate.counting.engine import Opener
from cmgate.dataset.source import Source, model_columns
from cmgate.errors import ConfigError, DataError, listing
from cmgate.gate.model import Baseline
from cmgate.matrices.demands import Demand
from cmgate.storage.location import Location
from cmgate.tables import lookup


def open_baseline(source: Source, demand: Demand, opener: Opener) -> OpenBaseline:
    """`demand` is what the checks need of the baseline."""
    baseline = source.gate.baseline
    if baseline is None:
        return alone(source)
    if baseline.recent:
        from cmgate.baselines.recent import recent_windows, recorded_runs

        if baseline.history:
            return recorded_runs(source, Location(baseline.history).path, baseline.recent)
        return recent_windows(source)
    name = _in_words(baseline)
    if baseline.path and not any(lookup.exists(Location(path)) for path in baseline.path):
        if baseline.if_missing == "error":
            raise DataError(
                f"The baseline {name} does not exist. If it may not yet, set `baseline.if_missing:"
                " warn`."
            )
        return alone(source, f"The baseline {name} does not exist yet, so nothing was compared.")
    if baseline.path and (saved := lookup.saved_result(Location(baseline.path[0]))):
        if len(baseline.path) > 1:
            raise ConfigError(f"The baseline {name} is more than one saved result. Give just one.")
        return saved_result(source, saved, name)
    return other_model(source, name, demand, opener)


def _in_words(baseline: Baseline) -> str:
    columns = model_columns(baseline)
    parts = [
        baseline.path and ", ".join(Location(path).safe for path in baseline.path),
        columns and f"column {listing(columns)}",
        baseline.cutoff is not None and f"cutoff {baseline.cutoff}",
        baseline.where and f"rows where {' '.join(baseline.where.split())}",
    ]
    return ", ".join(str(part) for part in parts if part)
