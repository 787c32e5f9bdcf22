"""Signs of a broken pipeline in what a model predicts."""

from collections.abc import Iterator, Sequence

import polars as pl

from cmgate.errors import listing, quoted
from cmgate.result.run_result import Suspicion

_LEAK = Suspicion("The predictions equal the labels on every row. Has the label leaked into them?")


def of_one_label(overall: pl.DataFrame, names: Sequence[str], paired: bool) -> Iterator[str]:
    """`overall` is the whole table's cells, with classes as positions in `names`."""
    answered = overall.filter(~pl.col("abstained")) if "abstained" in overall else overall
    labelled = answered.drop_nulls("actual")
    actual = set(labelled["actual"].unique())
    judged = labelled if actual else answered
    predicted = set(judged["predicted"].drop_nulls().unique())
    if len(predicted) == 1 and (len(actual) > 1 or (not actual and judged["count"].sum() > 1)):
        yield Suspicion(
            f"The predictions are constant: every one is {quoted(names[min(predicted)])}. Is the"
            " model broken?"
        )
    if actual and labelled["predicted"].equals(labelled["actual"], check_names=False):
        yield _LEAK
    if paired and judged["predicted"].equals(judged["baseline"], check_names=False):
        yield "The predictions equal the baseline's on every row. Is it the same model?"
    every_label = set(overall["actual"].drop_nulls().unique())
    if actual and (avoided := sorted(every_label - actual)):
        yield Suspicion(
            f"The model abstains on every row of class {listing(names[i] for i in avoided)}, so"
            " only `coverage` counts those rows."
        )
    if actual and (unseen := sorted(predicted - every_label)):
        yield _unlabelled_classes([names[i] for i in unseen])


def of_tags(exact: pl.Series, labelled: pl.Series, predicted: Sequence[str]) -> Iterator[str]:
    """`exact` says of labelled rows whether they match. The others are the tags found."""
    if exact.len() and exact.all():
        yield _LEAK
    if not predicted:
        yield Suspicion("The predictions are constant: none has a tag. Is the model broken?")
    known = set(labelled.str.to_lowercase())
    if exact.len() and (unseen := [name for name in predicted if name.lower() not in known]):
        yield _unlabelled_classes(unseen)


def _unlabelled_classes(names: Sequence[str]) -> str:
    return f"The model predicts {listing(names)}, which no label has."
