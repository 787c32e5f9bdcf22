"""Searching rows that come in groups, and predictions made with a cutoff for each country."""

import numpy as np
import polars as pl

import cmgate


def users(seed, weak=0.0):
    """Each of 600 users has 15 rows, one shop and one country, and errs in a way of their own."""
    random = np.random.default_rng(seed)
    user = np.repeat(np.arange(600), 15)
    shop, country = (random.integers(n, size=600)[user] for n in (20, 4))
    wrong = random.random(len(user)) < random.beta(0.3, 1.7, 600)[user] + weak * (country == 0)
    y = random.integers(2, size=len(user))
    rows = {"label": y, "prediction": np.where(wrong, 1 - y, y)}
    return pl.DataFrame(rows | {"user": user, "shop": shop, "country": country})


def test_clusters_make_no_findings_out_of_a_few_bad_users():
    assert (
        sum(bool(cmgate.discover(users(seed), cluster="user").findings) for seed in range(8)) == 0
    )
    assert cmgate.discover(users(0), columns=["shop", "country"]).findings


def test_a_weak_segment_is_found_among_clusters():
    findings = cmgate.discover(users(0, weak=0.25), cluster="user").findings
    assert [finding["segment"] for finding in findings] == [{"country": "0"}]


def test_a_column_that_only_chooses_the_cutoff_is_searched():
    random = np.random.default_rng(0)
    y, country = random.integers(2, size=6000), random.choice(["DE", "NO", "US"], 6000)
    rows = pl.DataFrame(
        {"label": y, "risk": random.normal(0.3 + 0.4 * y, 0.12), "country": country}
    )
    flagged = "risk >= CASE WHEN country = 'DE' THEN 0.8 ELSE 0.5 END"
    result = cmgate.discover(
        rows, prediction="flagged", derive={"flagged": flagged}, metric="recall"
    )
    assert [finding["segment"] for finding in result.findings] == [{"country": "DE"}]
    assert "risk" in result.search["skipped"]
