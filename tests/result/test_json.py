"""A result comes back from its JSON as it went in, or is refused."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cmgate
from cmgate.result import json_reader, json_writer

NAMES = ['a"b', "c,\nd", "metrics", "per_class", "é]", '},"baseline":{', None]


@pytest.fixture(scope="module", params=[None, "w"])
def result(request):
    random = np.random.default_rng(3)

    def some(names):
        return [names[at] for at in random.integers(len(names), size=400)]

    rows = {name: some(NAMES[:-1]) for name in ("y", "p", "q")}
    rows |= {"segment": some(NAMES), 'g"': some(["x", None]), "w": random.random(400)}
    gate = {
        "columns": {"label": "y", "prediction": "p", "weight": request.param},
        "baseline": {"prediction": "q"},
        "checks": [
            {"metric": "recall", "by": ["segment", 'g"'], "per_class": True, "min": 0.2},
            {"metric": "accuracy", "by": "segment", "max_regression": 0, "max_gap": 0.01},
        ],
    }
    return cmgate.check(gate, pl.DataFrame(rows))


def test_the_frames_come_back_however_small_the_batches(result, monkeypatch):
    whole = result.to_json()
    monkeypatch.setattr(json_writer, "_BATCH_ITEMS", 50)
    monkeypatch.setattr(json_reader, "_BATCH_BYTES", 3000)
    assert result.to_json() == whole
    opened = cmgate.Result.from_json(whole)
    for name in ("segments", "metrics", "intervals", "baseline", "cells", "per_class", "checks"):
        assert_frame_equal(getattr(opened, name), getattr(result, name), check_dtypes=False)
    assert json.loads(opened.to_json()) == json.loads(whole)


def test_a_result_that_is_cut_short_is_refused(result):
    whole = result.to_json()
    for end in range(0, len(whole) - 2, len(whole) // 23):
        with pytest.raises(cmgate.DataError, match="not a whole cmgate result"):
            cmgate.Result.from_json(whole[:end])


@pytest.mark.parametrize("weight", [None, "weight"])
def test_an_estimated_result_keeps_its_fractions(weight):
    random = np.random.default_rng(4)
    scores = random.random(500)
    table = pl.DataFrame(
        {"label": random.random(500) < scores, "score": scores, "weight": random.random(500)}
    )
    saved = cmgate.audit(
        table.head(99), score="score", cutoff=0.5, weight=weight, estimate_from=table
    )
    assert (saved.cells["count"] % 1 > 0).any()
    opened = cmgate.Result.from_json(saved.to_json())
    for frame in ("cells", "metrics", "per_class"):
        assert_frame_equal(getattr(opened, frame), getattr(saved, frame))
