"""Signs that a baseline is too poor to say anything of the model that beats it."""

from collections.abc import Iterator, Sequence

import polars as pl

from cmgate.matrices.evaluation import Evaluation
from cmgate.result.run_result import Suspicion

_THEIRS = "In the baseline: "


def doubts_about(
    baseline: Evaluation, its_warnings: Sequence[str] = (), failed: bool = False
) -> list[str]:
    """Warnings for the run that compares with it. `failed` is of a saved result."""
    flaws = [*_flaws(baseline), *(["it is the result of a run that failed"] if failed else [])]
    if not flaws:
        return []
    doubt = Suspicion(
        f"The baseline is a poor yardstick: {', and '.join(flaws)}. A bad model could match it."
    )
    own = (warning for warning in its_warnings if "baseline" not in warning)
    return [doubt, *(_THEIRS + warning for warning in own)]


def _flaws(baseline: Evaluation) -> Iterator[str]:
    whole = baseline.counts.totals.row(0, named=True)
    classes = baseline.counts.classes.filter(pl.col("id") == 0)
    if "prediction" in baseline.provides:
        given, not_given = ("tp", "fp", "chosen"), ("fn", "tn", "unchosen")
        varying = classes.filter(pl.sum_horizontal(given) > 0, pl.sum_horizontal(not_given) > 0)
        answered, abstained = whole["answered"], whole["abstained"]
        if abstained > answered:
            yield f"it abstains on {abstained / (answered + abstained):.0%} of its rows"
        elif whole["invalid"] > answered / 2:
            yield f"{whole['invalid'] / answered:.0%} of its predictions are invalid"
        elif varying.is_empty() and (classes["support"] > 0).sum() != 1:
            yield "its predictions are constant"
    areas = classes.get_column("roc_auc", default=pl.Series([], dtype=pl.Float64)).drop_nulls()
    if areas.len() and (areas <= 0.5 + 1e-9).all():
        yield "its scores rank no better than chance"
