"""Columns that give away the label or the model. Errors gather there, but explain nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from cmgate.dataset.source import CONVENTIONAL, model_columns
from cmgate.expressions.names import find_column, folded
from cmgate.expressions.sql import named_columns
from cmgate.expressions.values import class_name
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes

_OUTPUT_NAMES = re.compile(
    r"(^|_)(pred|preds|predicted|prediction|proba|logit|logits)($|_)"
    r"|^(y_|model_|baseline_|champion_)?(score|prob|probability|confidence)$"
    r"|^(is_)?(correct|wrong|error)$|^(log_?)?loss$"
)
_WEIGHT_NAMES = re.compile(r"^(sample_|row_|class_)?weights?$")
_FEWEST_ROWS = 30  # of a class, for its ranks to tell anything


def words(name: str) -> str:
    """`userId` and `User ID` as `user_id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())
    return re.sub(r"[\W_]+", "_", spaced).casefold()


def lineage(names: Iterable[str], derive: Mapping[str, str]) -> list[str]:
    """These columns, and all that they are derived from."""
    found = list(names)
    for name in found:
        if derived := find_column(name, derive):
            found += [n for n in named_columns(derive[derived], "derive") if n not in found]
    return found


def by_role(gate: Gate, names: Sequence[str]) -> dict[str, str]:
    """Why each of the gate's own columns is skipped, and each that is akin to one."""
    roles = gate.columns
    outcomes: dict[str, Sequence[str | None]] = {
        "the label": [roles.label],
        "the model's output": model_columns(roles),
        "the baseline's output": model_columns(gate.baseline) if gate.baseline else [],
    }
    others: dict[str, Sequence[str | None]] = {
        "the weight": [roles.weight],
        "the count": [roles.count],
        "the id": roles.id or [],
        "the cluster": roles.cluster or [],
    }
    reasons: dict[str, str] = {}
    for role, given in (outcomes | others).items():
        for name in filter(None, given):
            reasons.setdefault(find_column(name, names) or name, role)
    for role, given in outcomes.items():
        own = {folded(name) for name in filter(None, given)}
        for name in gate.derive:
            if own & set(map(folded, lineage([name], gate.derive)[1:])):
                reasons.setdefault(name, f"derived from {role}")
    return reasons


def sources_of_outcomes(gate: Gate) -> set[str]:
    """The columns, folded, that a derived label or prediction is made from.

    One may be a score that gives the outcome away, or a country that only chooses a cutoff. Their
    values tell which.
    """
    roles, theirs = gate.columns, model_columns(gate.baseline) if gate.baseline else []
    outcomes = [*filter(None, [roles.label]), *model_columns(roles), *theirs]
    return {folded(name) for name in lineage(outcomes, gate.derive)}


def decides(values: pl.Series, outcomes: Sequence[pl.Series]) -> bool:
    """Whether a column that an outcome is derived from settles most of that outcome."""
    if not outcomes or values.n_unique() > len(values) / _FEWEST_ROWS:
        return True
    return any(share_explained(values, outcome) > 0.5 for outcome in outcomes)


def by_name(name: str) -> str | None:
    plain = words(name.rpartition(".")[2])
    if _OUTPUT_NAMES.search(plain) or any(plain in usual for usual in CONVENTIONAL.values()):
        return "named like a label or a model's output"
    return "named like a weight" if _WEIGHT_NAMES.search(plain) else None


def by_values(values: pl.Series, outcomes: Sequence[pl.Series], classes: Classes) -> str | None:
    """For a column of few values. `outcomes` are the true and predicted classes of its rows."""
    if not outcomes or len(values) < _FEWEST_ROWS:
        return None
    if share_explained(values, outcomes[0]) > 0.95:
        return "gives away the label"
    names = values.to_frame().select(class_name(pl.first(), values.dtype)).to_series()
    said = classes.positions(names)
    if said.count() > 0.9 * len(said) and any(_kappa(said, other) > 0.5 for other in outcomes):
        return "looks like a model's predictions"
    return None


def by_ranks(numbers: pl.Series, outcomes: Sequence[pl.Series]) -> str | None:
    """For a column of many numbers: a score sorts the rows by their predicted class."""
    if not outcomes:
        return None
    frame = pl.DataFrame({"number": numbers, "class": outcomes[1]}).drop_nulls().drop_nans()
    others = frame.height - pl.col("rows")
    auc = (
        frame.with_columns(rank=pl.col("number").rank())
        .group_by("class")
        .agg(pl.col("rank").mean(), rows=pl.len().cast(pl.Int64))
        .filter(pl.min_horizontal("rows", others) >= _FEWEST_ROWS)
        .select((pl.col("rank") - (pl.col("rows") + 1) / 2) / others)
        .to_series()
    )
    # Features sort the predictions too, so it takes more to suspect one that is no probability.
    enough = 0.9 if frame["number"].is_between(0, 1).all() else 0.999
    return "looks like a model's score" if ((auc - 0.5).abs() > enough - 0.5).any() else None


def share_explained(values: pl.Series, classes: pl.Series) -> float:
    """The share of the classes' variety (Gini's) that the values account for."""
    frame = pl.DataFrame({"value": values, "class": classes}).drop_nulls("class")
    n = pl.col("len").cast(pl.Float64)
    cells = frame.group_by("value", "class").len()
    within = cells.select((n - n**2 / n.sum().over("value")).sum()).item()
    total = frame.group_by("class").len().select((n - n**2 / n.sum()).sum()).item()
    free = frame.height - frame["value"].n_unique()
    return float(1 - within / free / (total / frame.height)) if total >= 10 and free else 0.0


def _kappa(first: pl.Series, second: pl.Series) -> float:
    both = pl.DataFrame({"a": first, "b": second}).drop_nulls()
    shares = [both[side].alias("class").value_counts(normalize=True) for side in "ab"]
    common = shares[0].join(shares[1], on="class")
    chance = float((common["proportion"] * common["proportion_right"]).sum())
    agreed = float((both["a"] == both["b"]).sum()) / max(both.height, 1)
    return (agreed - chance) / (1 - chance) if chance < 1 else 0.0
