"""Aggregated synthetic tables, and shorthand for judging them."""

import polars as pl

import cmgate

CELLS = {"tp": (1, 1), "fn": (1, 0), "fp": (0, 1), "tn": (0, 0)}
COLUMNS = {"label": "label", "prediction": "pred", "count": "n"}


def table(**segments):
    """For each value of `g`, its (tp, fn, fp, tn)."""
    rows = [
        (name, *cell, n)
        for name, counts in segments.items()
        for cell, n in zip(CELLS.values(), counts, strict=True)
        if n
    ]
    return pl.DataFrame(rows, ["g", "label", "pred", "n"], orient="row")


def rows(*cells, columns=("g", "label", "pred", "n")):
    return pl.DataFrame(list(cells), list(columns), orient="row")


def paired(*cells):
    return rows(*cells, columns=("g", "label", "pred", "old", "n"))


def run(data, *checks, columns=None, as_of=None, **keys):
    gate = {"columns": COLUMNS | (columns or {}), "checks": list(checks), **keys}
    return cmgate.check(gate, data, as_of=as_of)


def entries(result):
    return result.to_dict()["checks"]


def only(data, *checks, **keys):
    (entry,) = entries(run(data, *checks, **keys))
    return entry


def statuses(result):
    """The status of each entry, by its segment's values and its class if it has no segment."""
    return {",".join(map(str, e["segment"].values())): e["status"] for e in entries(result)}
