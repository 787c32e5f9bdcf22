"""A random synthetic table, and a gate in a team's own terms: abstentions, money, formulas,
cutoffs by segment, clusters and missing labels, against each form of baseline."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
from sklearn import metrics

import cmgate

AS_OF = date(2027, 1, 20)
FORMS = [None, "column", "table", "table by id", "result", "recent", "history"]
CUTOFFS = {"NO": 0.6, "US": 0.35}
QUEUE = 15


@dataclass
class Case:
    gate: dict
    classes: list[str]
    metrics: list[str]  # those that the gate's columns can give
    rows: pd.DataFrame  # `y`, `said`, `score`, `weight`, `amount` and `g`; each row stands for one
    baseline: pd.DataFrame | None
    runs: int  # that the baseline pools


def _table(random, classes):
    size = int(random.integers(1200, 1600))
    y = random.integers(len(classes), size=size)
    table = pd.DataFrame(
        {
            "id": np.arange(size),
            "y": y.astype(str),
            "w": random.choice([0.5, 1.0, 3.25], size),
            "n": random.integers(0, 4, size),
            "g": random.choice(["NO", "US", "SE"], size),
            "user": random.integers(0, 300, size),
            "amount": random.integers(1, 200, size),
            "day": [AS_OF - timedelta(days=int(d)) for d in random.integers(1, 9, size)],
        }
    )
    for model, skill in (("new", 1.5), ("old", 1.0)):
        odds = np.exp(random.normal(size=(size, len(classes))) + skill * np.eye(len(classes))[y])
        chances = odds / odds.sum(axis=1, keepdims=True)
        scores = chances[:, 1].round(2).clip(0.01, 0.99)  # with ties
        table[f"{model}_score"] = scores if len(classes) == 2 else list(map(list, chances))
        table[model] = chances.argmax(axis=1).astype(str)
    return table


def random_case(seed, folder):
    random = np.random.default_rng(seed)

    def uses(chance=0.4):
        return random.random() < chance

    classes = ["0", "1"] if uses(0.65) else ["0", "1", "2"]
    form, binary, table = FORMS[seed % len(FORMS)], len(classes) == 2, _table(random, classes)
    labels = random.choice(["all", "some", "none"], p=[0.6, 0.2, 0.2])
    columns = {"label": "y"} if labels != "none" else {}
    roles = (("weight", "w"), ("count", "n"), ("cluster", "user"), ("score", "new_score"))
    columns |= {role: name for role, name in roles if uses(0.7 if role == "score" else 0.35)}
    gate = {"name": "terms", "columns": columns, "segments": ["g"], "classes": classes}
    if "score" not in columns or uses(0.6):
        columns["prediction"] = "new"
        if uses(0.6):
            gate["abstain"] = ["ABSTAIN"]
            for model in ("new", "old"):
                silent = random.random(len(table)) < 0.15
                table[model] = table[model].mask(silent, "ABSTAIN")
                if uses(0.5):
                    table[f"{model}_score"] = table[f"{model}_score"].mask(silent, None)
    elif binary:
        gate["cutoff"] = {"by": "g", "values": CUTOFFS, "default": 0.5}
        for model in ("new", "old"):
            above = table[f"{model}_score"] >= table["g"].map(CUTOFFS).fillna(0.5)
            table[model] = above.astype(int).astype(str)
    if labels == "some":
        table["y"], gate["max_missing_labels"] = table["y"].mask(table["id"] % 5 == 0), 0.9
    if form in ("recent", "history") or uses():
        gate["window"] = {"column": "day", "last": "1d"}

    names = ["selection_rate", "coverage"]
    if labels != "none":
        gate["costs"] = [
            {"actual": 1, "predicted": 0, "cost": "amount"},
            {"actual": 0, "predicted": 1, "cost": 2},
        ]
        gate["metrics"] = {"net": {"formula": "(tp - 0.25 * fp) / (tp + fn)", "better": "higher"}}
        names += ["accuracy", "recall", "net", "cost", "total_cost", "kappa_quadratic"]
        if "score" in columns:
            names += ["log_loss", *["roc_auc", "precision_at_k"] * binary]

    def saved(rows, name):
        pl.from_pandas(rows).write_parquet(folder / f"{name}.parquet")
        return str(folder / f"{name}.parquet")

    def judged(model, days=(1, 1)):
        rows = table.assign(said=table[model], score=table[f"{model}_score"])
        rows = rows.assign(weight=rows["w"] if "weight" in columns else 1.0)
        if "window" in gate:
            rows = rows[rows["day"].map(lambda day: days[0] <= (AS_OF - day).days <= days[1])]
        return rows.loc[rows.index.repeat(rows["n"])] if "count" in columns else rows

    gate["data"] = saved(table, "rows")
    theirs = {role: name.replace("new", "old") for role, name in columns.items() if "new" in name}
    baseline, runs = form and judged("old"), 1
    lenient = gate | {"checks": [check_of(name, classes) | {"min": 1e-9} for name in names]}
    if form == "column":
        gate["baseline"] = theirs
    elif form in ("table", "table by id"):
        path = saved(table.sample(frac=1, random_state=1), "baseline")
        gate["baseline"], columns["id"] = theirs | {"path": path, "paired": form != "table"}, "id"
    elif form == "result":
        cmgate.check(lenient, as_of=AS_OF, **theirs).save(folder / "saved.json")
        gate["baseline"] = str(folder / "saved.json")
    elif form:
        gate["baseline"], baseline, runs = {"recent": 5}, judged("new", (2, 6)), 5
        if form == "history":
            gate["baseline"]["history"] = str(folder / "runs")
            first, last = AS_OF - timedelta(5), AS_OF - timedelta(1)
            cmgate.backtest(lenient, start=first, end=last, record=folder / "runs")
    return Case(gate, classes, names, judged("new"), baseline, runs)


def check_of(metric, classes):
    """A check by `g`, with no limit yet."""
    of_class = metric in ("selection_rate", "recall", "net") and len(classes) > 2
    return (
        {"metric": metric, "by": "g"}
        | ({"class": "1"} if of_class else {})
        | ({"k": QUEUE} if metric == "precision_at_k" else {})
    )


def expected(metric, rows, classes):
    """By scikit-learn or by hand. A metric of a class is of the class 1."""
    answered = rows[rows["said"] != "ABSTAIN"]
    if metric == "coverage":
        return answered["weight"].sum() / rows["weight"].sum()
    if metric == "selection_rate":
        return np.average(answered["said"] == "1", weights=answered["weight"])
    rows = answered.dropna(subset="y")
    y, said, weight = rows["y"], rows["said"], rows["weight"]
    weighted = {"sample_weight": weight}
    if metric in ("recall", "net"):
        tp, fp = (weight[(said == "1") & is_one].sum() for is_one in (y == "1", y != "1"))
        return (tp - 0.25 * fp * (metric == "net")) / weight[y == "1"].sum()
    if metric in ("cost", "total_cost"):
        costs = rows["amount"] * ((y == "1") & (said == "0")) + 2 * ((y == "0") & (said == "1"))
        return (costs * weight).sum() / (weight.sum() if metric == "cost" else 1)
    if metric == "precision_at_k":
        last = np.sort(rows["score"])[-min(QUEUE, len(rows))]
        above, tied = rows["score"] > last, rows["score"] == last
        share = above + tied * min((QUEUE - above.sum()) / tied.sum(), 1)
        return np.average(y == "1", weights=share * weight)
    if metric == "log_loss":
        return metrics.log_loss(y, list(rows["score"]), labels=classes, **weighted)
    if metric == "roc_auc":
        return metrics.roc_auc_score(y, list(rows["score"]), **weighted)
    if metric == "kappa_quadratic":
        return metrics.cohen_kappa_score(y, said, labels=classes, weights="quadratic", **weighted)
    return metrics.accuracy_score(y, said, **weighted)
