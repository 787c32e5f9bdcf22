"""Synthetic sources, and how often the gate proposed from one sample judges others rightly.

A larger run than the tests make: python tests/propose/simulation.py 200
"""

import sys
from collections import Counter

import numpy as np
import polars as pl
from ruamel.yaml import YAML

import cmgate

COUNTRIES = 20
MID_SIZED = 4  # the fifth largest: 5.6% of the rows
SOURCES = {
    "even": {},
    "uneven": {"spread": 0.5, "weak": True},
    "uneven, small": {"spread": 0.5, "rows": 2000},
    "rare positives": {"prevalence": 0.05, "rows": 40_000},
    "mostly positives": {"prevalence": 0.9},
    "weighted": {"weighted": True},
    "five classes": {"classes": 5, "spread": 0.3},
    "scores alone": {"kind": "score"},
    "multilabel": {"kind": "tags"},
}


class Source:
    """Long-tailed countries, whose error rates differ by `spread` in log-odds; one may be weak."""

    def __init__(
        self, seed, rows=10_000, prevalence=0.3, spread=0.0, weak=False, weighted=False,
        classes=2, kind="class",
    ):  # fmt: skip
        self.rng = np.random.default_rng(seed)
        self.rows, self.prevalence, self.classes, self.kind = rows, prevalence, classes, kind
        self.flags = {"weight": "w"} if weighted else {}
        self.flags |= {"score": "score"} if kind == "score" else {}
        self.errors = 1 / (1 + np.exp(2.2 - spread * self.rng.normal(size=COUNTRIES)))
        self.errors[MID_SIZED] = 0.1
        self.errors[7] = 0.4 if weak else self.errors[7]

    def sample(self, model="healthy"):
        """`broken` guesses at random in one country, and `constant` always says the last class."""
        rng, size = self.rng, self.rows
        shares = 1 / np.arange(1, COUNTRIES + 1)
        country = rng.choice(COUNTRIES, size, p=shares / shares.sum())
        guesses = (country == MID_SIZED) & (model == "broken")
        shape = (6 if self.kind == "tags" else 1, size)
        label = rng.integers(0, self.classes, shape)
        if self.classes == 2:
            label = (rng.random(shape) < self.prevalence).astype(int)
        other = (label + rng.integers(1, self.classes, shape)) % self.classes
        said = np.where(rng.random(shape) < self.errors[country], other, label)
        said = np.where(guesses, rng.integers(0, self.classes, shape), said)
        said = np.full(shape, self.classes - 1) if model == "constant" else said
        columns = {"label": label[0], "prediction": said[0]}
        if self.kind == "score":
            columns = {"label": label[0], "score": said[0] + rng.normal(0, 0.3, size)}
        if self.kind == "tags":
            positions = pl.element().arg_true()
            columns = {
                name: pl.Series(flags.T.astype(bool)).arr.to_list().list.eval(positions)
                for name, flags in (("label", label), ("prediction", said))
            }
        return pl.DataFrame(columns).with_columns(
            country="c" + pl.Series(country).cast(pl.String),
            device=pl.Series(["ios", "android", "web"]).gather(rng.integers(0, 3, size)),
            w=rng.lognormal(0, 0.7, size),
        )


def passes(name, trials, fresh=1):
    """For each kind of model, the share of its runs that passed; each trial has its own gate."""
    passed = Counter()
    for seed in range(trials):
        source = Source(seed, **SOURCES[name])
        gate = YAML(typ="safe").load(cmgate.init(source.sample(), **source.flags))
        for model, runs in (("healthy", fresh), ("constant", 1), ("broken", 1)):
            for _ in range(runs):
                passed[model] += cmgate.check(gate, source.sample(model)).passed / runs
    return {model: count / trials for model, count in passed.items()}


if __name__ == "__main__":
    for name in SOURCES:
        shares = passes(name, int(sys.argv[1]), fresh=2)
        print(
            f"{name:18}", *(f"{model} {share:.1%}" for model, share in shares.items()), flush=True
        )
