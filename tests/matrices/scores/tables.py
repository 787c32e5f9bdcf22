"""Synthetic scores of two models, and gates over them."""

import numpy as np
import polars as pl

import cmgate


def scored(seed, rows, share=0.3, gap=1.5, alike=0.8, clusters=None, worse=0.0):
    """Each model's log odds are normal within a class. `worse` takes from the candidate's gap."""
    rng = np.random.default_rng(seed)
    user = rng.integers(0, clusters or rows, rows) if clusters else np.arange(rows)

    def noise():
        own = rng.normal(size=rows)
        return (own + rng.normal(size=clusters)[user]) / np.sqrt(2) if clusters else own

    label, shared = rng.random(rows) < share, noise()

    def chance(gap):
        signal = np.sqrt(alike) * shared + np.sqrt(1 - alike) * noise() + gap * (label - 0.5)
        return 1 / (1 + np.exp(-gap * signal - np.log(share / (1 - share))))

    return pl.DataFrame(
        {
            "label": label.astype(int),
            "score": chance(gap - worse),
            "old": chance(gap),
            "user": user,
            "group": rng.choice(list("abc"), rows),
            "weight": rng.integers(1, 4, rows),
        }
    )


def entries(frame, check, columns=None, **settings):
    """The entries of one check, with the intervals that its verdicts used."""
    gate = {"columns": {"label": "label", "score": "score"} | (columns or {}), "checks": [check]}
    return cmgate.check(gate | settings, frame).checks


def placements(label, score):
    """DeLong's placement values of the positives and of the negatives."""
    positives, negatives = score[label == 1], score[label == 0]
    wins = (positives[:, None] > negatives) + 0.5 * (positives[:, None] == negatives)
    return wins.mean(axis=1), wins.mean(axis=0)


def delong(frame, paired):
    """The variance of the AUC of `score`, or of its change from that of `old`."""
    label = frame["label"].to_numpy()
    own, other = (placements(label, frame[name].to_numpy()) for name in ("score", "old"))
    sides = [a - b * paired for a, b in zip(own, other, strict=True)]
    return sum(side.var(ddof=1) / len(side) for side in sides)
