"""Small synthetic tables, and shorthand for reading results."""

import numpy as np
import polars as pl

import cmgate

COLUMNS = {"label": "label", "prediction": "pred"}


def table(label, pred=None, **more):
    columns = {"label": label} | ({} if pred is None else {"pred": pred}) | more
    return pl.DataFrame(columns, strict=False)


def from_matrix(cells):
    """{(actual, predicted): rows} as a table."""
    return table(*zip(*(pair for pair, rows in cells.items() for _ in range(rows)), strict=True))


def audit(data, **settings):
    return cmgate.audit(data, **settings).to_dict()


def overall(data, **settings):
    return audit(data, **settings)["segments"][0]


def segment(result, **values):
    (found,) = (s for s in result["segments"] if s["segment"] == values)
    return found


def cells(found):
    return {(c["actual"], c["predicted"]): c["count"] for c in found["matrix"]}


def gate(*checks, columns=COLUMNS, **keys):
    return {"columns": columns, "checks": list(checks or [{"metric": "rows", "min": 1}]), **keys}


def random_table(seed, classes=2, rows=300):
    """Labels, predictions, tied scores for each class, weights and two segment columns."""
    rng = np.random.default_rng(seed)
    label = rng.choice(classes, rows, p=rng.dirichlet(np.full(classes, 4.0)))
    raw = (
        rng.integers(1, 6, (rows, classes))
        + 3 * np.eye(classes)[label] * rng.random((rows, 1)).round()
    )
    scores = raw / raw.sum(axis=1, keepdims=True)
    return table(
        label,
        np.where(rng.random(rows) < 0.6, label, rng.integers(0, classes, rows)),
        weight=rng.lognormal(0, 1, rows),
        shop=rng.choice(["a", "b", "c", "rare"], rows, p=[0.5, 0.3, 0.18, 0.02]),
        size=rng.integers(0, 2, rows),
        **{f"p{i}": scores[:, i] for i in range(classes)},
    )


def rows_of(frame, found):
    return frame.filter(
        True, *(pl.col(c).cast(pl.String) == v for c, v in found["segment"].items())
    )
