"""Settling the classes from the values that a scan found, and saying what does not fit them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from cmgate.counting.cardinality import too_many_classes
from cmgate.errors import listing, private, quoted
from cmgate.expressions.values import class_names, natural_order, usual_pair
from cmgate.gate.model import Gate
from cmgate.matrices.classes import Classes
from cmgate.matrices.segments import differing_in_case
from cmgate.planning.outputs.model_output import Outputs
from cmgate.planning.outputs.naming import Naming
from cmgate.planning.plan import MAX_CLASSES
from cmgate.result.run_result import Task
from cmgate.validation.schema import Validation

_FRACTION = r"^-?\d*[.,]\d+([eE][-+]?\d+)?$|^-?\d[eE]-\d+$"
_NUMBERED = r"^(?:\D*[_ -])?\d+$"  # 2, LABEL_2, class 2


def values_found(tally: pl.DataFrame, key: str, naming: Naming) -> pl.DataFrame:
    """The `name` and `count` of each class in one key of a tally."""
    counts = tally.group_by(key).agg(pl.col("count").sum())
    name = naming.name(pl.col(key), tally.schema[key]).alias("name")
    return counts.group_by(name).agg(pl.col("count").sum()).sort("name")


def refuse_doubtful(column: str, stored: pl.Series, naming: Naming, validation: Validation) -> None:
    """In a text table, `NA` among text classes may be a class or a missing value."""
    if validation.rows.delimited and (words := naming.doubtful(stored)):
        flag = ",".join(words)
        validation.forbid(
            column,
            stored.cast(pl.String).str.strip_chars(),
            words,
            f"column {quoted(column)} holds {listing(words)}, which may be a class, or a missing"
            " label or prediction. If it is missing, list it in `missing_values` (--missing-values"
            f" {flag!r}). If it is a class, list it with the others in `classes` (--classes).",
        )


def settle_classes(
    gate: Gate,
    outputs: Outputs,
    labels: pl.DataFrame,
    predictions: Mapping[str, pl.DataFrame],
    validation: Validation,
    unlabelled: Sequence[pl.Series] = (),
) -> Classes:
    """Each frame holds the `name` and `count` of a column's values. `predictions` is by column.

    `unlabelled` are names predicted on rows with no label. What is wrong goes to `validation`.
    """
    label, lenient = str(gate.columns.label), gate.invalid_predictions == "wrong"
    for column, found in {label: labels, **predictions}.items():
        if found["name"].count() > MAX_CLASSES and not (lenient and column != label):
            raise too_many_classes(validation.rows.name, column)
    predictions = {
        column: found
        for column, found in predictions.items()
        if not _refused_as_scores(column, found, labels, lenient, validation)
    }
    names = _names(gate, outputs, labels, predictions, validation, unlabelled)
    binary = len(names) <= 2
    task: Task = "multilabel" if outputs.multilabel else "binary" if binary else "multiclass"
    classes = Classes(names, None, task, bool(gate.classes), outputs.naming.renames)

    outside = f"outside the classes {listing(names)}"
    if outputs.label:
        fix = _label_fix(outputs, labels["name"].drop_nulls(), classes)
        validation.allow(label, labels, classes.spellings(labels), outside, fix)
    for column, found in predictions.items():
        if not lenient:
            fix = (
                "To count them as errors, set `invalid_predictions: wrong` (--invalid-predictions"
                " wrong)."
            )
            hint = _renaming(found["name"].drop_nulls(), pl.Series(names, dtype=pl.String))
            validation.allow(column, found, classes.spellings(found), outside, hint or fix)
            validation.require(column, found, "with no prediction", fix)
        shared = set(classes.positions(found["name"])) & set(classes.positions(labels["name"]))
        compared = labels["name"].count() and found.height and (lenient or found["name"].count())
        if compared and not outputs.multilabel:
            problem = _no_shared_class(label, labels, column, found)
            validation.some(column, len(shared - {None}), problem)
    return classes


def _names(
    gate: Gate,
    outputs: Outputs,
    labels: pl.DataFrame,
    predictions: Mapping[str, pl.DataFrame],
    validation: Validation,
    unlabelled: Sequence[pl.Series],
) -> list[str]:
    if outputs.naming.listed:
        return list(dict.fromkeys(outputs.naming.listed))
    if outputs.classes:
        return _respelt(outputs.classes, labels["name"])
    predicted = [found["name"] for found in predictions.values()]
    lenient = gate.invalid_predictions == "wrong"
    if outputs.label and not labels["name"].count():  # none has arrived yet
        predicted = list(unlabelled)
    if labels["name"].count():
        names = _in_order([labels["name"], *([] if lenient else predicted)])
        if len(names) > 2 and not lenient:  # a class need not have a label yet
            names = _in_order([pl.Series(names), *unlabelled])
    else:
        names = _in_order(predicted)
        seeks_junk = lenient or any(check.wanted.name == "invalid_rate" for check in gate.checks)
        if seeks_junk and not outputs.label and names and not usual_pair(names):
            validation.problems.append(
                "without labels, only `classes` can tell a valid prediction from an invalid one."
                " List the classes (--classes)."
            )
    if alike := differing_in_case(pl.Series(names, dtype=pl.String)):
        columns = [*filter(None, [gate.columns.label]), *predictions]
        validation.distinct(
            ", ".join(columns),
            pl.Series(names).str.to_lowercase(),
            f"the classes {listing(alike)} in {listing(columns)} differ only in letter case. Say in"
            " `classes` (--classes) whether they are one class or several.",
        )
    if outputs.multilabel:
        return names
    return _completed(names, gate, outputs.naming, _in_order([*predicted, *unlabelled]))


def _in_order(names: Iterable[pl.Series]) -> list[str]:
    distinct = pl.concat([pl.Series([], dtype=pl.String), *names]).drop_nulls().unique()
    return distinct.to_frame("n").sort(natural_order(pl.col("n")), nulls_last=True)["n"].to_list()


def _respelt(scored: Sequence[str], labels: pl.Series) -> list[str]:
    """The classes as the labels spell them: some tools put the names of columns in capitals."""
    spelt = {name.lower(): name for name in labels.drop_nulls()}
    if len({name.lower() for name in scored}) < len(scored):
        return list(scored)
    return [spelt.get(name.lower(), name) for name in scored]


def _completed(names: list[str], gate: Gate, naming: Naming, predicted: Sequence[str]) -> list[str]:
    """A binary table in which one class happens not to occur is still binary."""
    typed = class_names([gate.positive])[0]
    positive = naming.renamed([typed])[0] if typed and typed not in names else typed
    if not names and not gate.columns.label:  # only a cutoff predicts
        names = [positive or "1"]
    if len(names) != 1:
        return names
    if pair := usual_pair(filter(None, [positive, *names])):
        spelt = {name.casefold(): name for name in (*predicted, *names)}
        return [spelt.get(name.casefold(), name) for name in pair]
    if positive is None:
        return names
    if positive.lower() == names[0].lower():
        return [f"not {names[0]}", names[0]]
    return [*names, positive]


def _refused_as_scores(
    column: str, found: pl.DataFrame, labels: pl.DataFrame, lenient: bool, validation: Validation
) -> bool:
    fractions = found.filter(pl.col("name").str.contains(_FRACTION))
    # Where junk is expected, an odd fraction is junk too.
    if fractions["count"].sum() <= lenient * 0.05 * int(found["count"].sum()):
        return False
    if labels["name"].str.contains(_FRACTION).any():
        return False
    examples = private(f", such as {listing(fractions['name'].head(3))}")
    validation.forbid(
        column,
        found["name"],
        fractions["name"],
        f"column {quoted(column)} holds scores{examples}, not predicted classes. Give it as `score`"
        " with a `cutoff` (--score, --cutoff).",
    )
    return True


def _label_fix(outputs: Outputs, labels: pl.Series, classes: Classes) -> str:
    names = pl.Series(classes.names, dtype=pl.String)
    numbers = [str(position) for position in range(len(names))]
    if list(outputs.classes) == numbers and not outputs.naming.listed:
        return (
            "The positions of a vector are the classes 0, 1, 2 and so on. Name them in the model's"
            " order with `classes` (--classes)."
        )
    usual = "Fix the labels, or add the class to `classes`"
    return _renaming(labels, names) or usual + (" and `score`." if outputs.classes else ".")


def _renaming(first: pl.Series, second: pl.Series) -> str:
    """The fix, if one side has numbers for the classes, or a prefix before their names."""
    if first.is_empty() or second.is_empty() or set(first) & set(second):
        return ""
    for long, short in ((first, second), (second, first)):
        endings = long.str.extract(r"^.*[_ -]([^_ -]+)$").zip_with(
            ~long.str.starts_with("__label__"), long.str.strip_prefix("__label__")
        )
        if not endings.has_nulls() and set(endings) & set(short):
            pairs = [f"{old}={new}" for old, new in sorted(zip(long, endings, strict=True))]
            flag = shlex.quote(",".join([*pairs[:3], *(["..."] if pairs[3:] else [])]))
            example = private(f" {flag}") if len(flag) < 200 and flag.isprintable() else ""
            return f"Rename one side's classes with `class_names` (--class-names{example})."
    if not any(side.str.contains(_NUMBERED).all() for side in (first, second)):
        return ""
    return (
        "One side numbers the classes. Name 0, 1, 2 and so on with `class_names` (--class-names"
        " first,second,third), or give the model's config.json there."
    )


def _no_shared_class(label: str, labels: pl.DataFrame, column: str, found: pl.DataFrame) -> str:
    actual, predicted = labels["name"].drop_nulls(), found["name"].drop_nulls()
    fix = "Check the columns, or rename one side's classes with `class_names` (--class-names)."
    return (
        f"the labels in {quoted(label)} ({listing(actual, 5)}) and the predictions in"
        f" {quoted(column)}{private(f' ({listing(predicted, 5)})')} share no class."
        f" {_renaming(actual, predicted) or fix}"
    )
