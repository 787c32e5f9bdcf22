"""Synthetic runs for the history's tests."""

from functools import cache

import polars as pl

import cmgate
from cmgate.history.recording import record

CHECKS = [{"metric": "recall", "min": 0.8}, {"metric": "precision", "min": 0.5}]


@cache
def run(day, found=9, name="nightly"):
    """The result, as of that day of January, of a model that finds `found` of 10 positives."""
    data = pl.DataFrame({"y": [1] * 10 + [0] * 10, "p": [1] * found + [0] * (19 - found) + [1]})
    gate = {"name": name, "columns": {"label": "y", "prediction": "p"}, "checks": CHECKS}
    return cmgate.check(gate, data, as_of=f"2027-01-{day:02}T00:00:00Z")


def broken(day, name="nightly", **more):
    result = cmgate.Result.from_error(cmgate.DataError("No column 'y'."), name)
    result.run.update(as_of=f"2027-01-{day:02}T00:00:00Z", **more)
    return result


def record_days(folder, *found):
    """One run a day from the 1st; None is a run that ended in an error."""
    results = (broken(day) if n is None else run(day, n) for day, n in enumerate(found, 1))
    return [record(result, folder) for result in results]


def by_country(day, found, **limits):
    """A run in which the model finds this many of each country's 1,000 positives."""
    cells = [
        (country, *cell)
        for country, hits in found.items()
        for cell in ((1, 1, hits), (1, 0, 1000 - hits), (0, 0, 1000))
    ]
    data = pl.DataFrame(cells, ["country", "y", "p", "n"], orient="row")
    gate = {
        "name": "nightly",
        "columns": {"label": "y", "prediction": "p", "count": "n"},
        "checks": [{"metric": "recall", "by": "country", "min": 0.8} | limits],
    }
    return cmgate.check(gate, data, as_of=f"2027-01-{day:02}T00:00:00Z")


def record_slide(folder):
    """NO slides beside a steady BR, and the floor is raised on the 4th."""
    for day, norway in enumerate([940, 910, 870, 820, 770, 730], 1):
        record(by_country(day, {"NO": norway, "BR": 860}, min=0.75 if day < 4 else 0.8), folder)
    return folder
