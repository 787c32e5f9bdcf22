"""Pages of real runs on synthetic tables, against counts made without cmgate."""

import random
from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.reports import View, render
from cmgate.reports.names import short_names

COLUMNS = {"label": "label", "prediction": "pred"}
GRID = """map => [...map.querySelector('tbody').rows].flatMap(row => [...row.cells].slice(1).map(
    (cell, at) => [row.cells[0].textContent, map.querySelectorAll('[scope=col]')[at].innerText,
                   cell.innerText]))"""


def table(classes=3, rows=3000):
    rng = random.Random(1)
    names = [f"c{n}" for n in range(classes)]
    labels = rng.choices(names, k=rows)
    return pl.DataFrame(
        {
            "label": labels,
            "pred": [label if rng.random() < 0.7 else rng.choice(names) for label in labels],
            "shop": [f"s{rng.randrange(30)}" for _ in labels],
            "plan": rng.choices(["free", "paid"], k=rows),
            "day": [date(2027, 1, 1) + timedelta(rng.randrange(10)) for _ in labels],
            "weight": [rng.choice([0.25, 1.5]) for _ in labels],
        }
    )


def audit(data, by=("shop", "plan"), **settings):
    return cmgate.audit(data, **COLUMNS, by=list(by), **settings)


def grid(heatmap):
    """The text of each cell, by the headings of its row and its column."""
    return {(row, column): text for row, column, text in heatmap.evaluate(GRID)}


def counts(heatmap):
    return +Counter({key: float(text.replace(",", "")) for key, text in grid(heatmap).items()})


def column(page, heading):
    at = page.locator("#segment-table > thead th").all_inner_texts().index(heading)
    cells = page.locator(f"#segment-table > tbody > tr > :nth-child({at + 1})")
    return [text.strip() for text in cells.all_inner_texts()]


def open_segment(page, label):
    page.get_by_label("Filter segments").fill(label)
    page.locator("#segment-table > tbody button").get_by_text(label, exact=True).click()
    return page.locator(".opened .heatmap")


@pytest.mark.parametrize("transpose", [False, True])
def test_heatmaps_hold_the_counts_and_shares_of_any_segment(show, transpose):
    data = table()
    page = show(audit(data), View(transpose=transpose))
    axes = ["pred", "label"] if transpose else ["label", "pred"]
    for heatmap, rows in [
        (page.locator("#classes .heatmap"), data),
        (open_segment(page, "shop=s17"), data.filter(shop="s17")),
    ]:
        expected = Counter(rows.select(axes).rows())
        assert counts(heatmap) == expected
        names = heatmap.locator(".axis-name").all_inner_texts()
        assert names == (["actual", "predicted"] if transpose else ["predicted", "actual"])
        heatmap.get_by_label("Shares").check()
        actual = Counter(rows["label"])
        for key, text in grid(heatmap).items():
            share = 100 * expected[key] / actual[key[transpose]]
            assert float(text.rstrip("%")) == pytest.approx(share, abs=0.051)


def test_a_weighted_heatmap_sums_weights_and_keeps_invalid_predictions(show):
    data = table().with_columns(pl.col("pred").replace("c2", "junk"))
    page = show(audit(data, weight="weight", invalid_predictions="wrong"))
    expected = Counter()
    for label, pred, weight in data.filter(shop="s3").select("label", "pred", "weight").rows():
        expected[label, "(invalid)" if pred == "junk" else pred] += weight
    assert counts(open_segment(page, "shop=s3")) == expected


def test_the_segment_table_sorts_filters_and_pages(show):
    data = table()
    result = audit(data, metric=["accuracy"])
    unscripted = show(result, java_script_enabled=False).inner_text("#segment-table")
    page = show(result)
    assert page.inner_text("#segment-table").split() == unscripted.split()
    accuracy = column(page, "accuracy")
    assert (len(accuracy), accuracy) == (20, sorted(accuracy))
    page.get_by_text("Show more").click()
    assert page.inner_text("[role=status]") == "Showing 32 of 32 segments"

    sizes = sorted([*Counter(data["shop"]).values(), *Counter(data["plan"]).values()])
    for expected in (sizes, sizes[::-1]):
        page.get_by_role("button", name="rows").click()
        assert column(page, "rows") == [f"{size:,}" for size in expected]

    page.get_by_role("button", name="Segment").click()
    page.get_by_label("Filter segments").fill("S2")
    assert column(page, "Segment") == [f"shop=s{n}" for n in (2, *range(20, 30))]
    page.get_by_label("Filter segments").fill("")
    page.get_by_label("Slicing").select_option("plan")
    assert column(page, "Segment") == ["plan=free", "plan=paid"]


def test_segments_below_the_least_support_are_counted(show):
    page = show(audit(table(), min_support=10_000))
    assert "Left out: 32 segments with a support below 10,000" in page.inner_text("#segments")


def test_a_metric_that_no_segment_has_is_shown_as_undefined(show):
    data = pl.DataFrame({"label": 0, "pred": 0, "plan": ["free", None]})
    page = show(audit(data, by=["plan"], metric=["recall"], classes=[0, 1]))
    assert column(page, "recall") == ["n/a", "n/a"]
    assert counts(open_segment(page, "plan=(missing)")) == {("0", "0"): 1}


def test_hostile_classes_and_segments_stay_text_in_a_segments_heatmap(show):
    text = "'></script><img src=x onerror=alert(1)>"
    data = pl.DataFrame({"label": [text, "ok"], "pred": "ok", "plan": text})
    page = show(audit(data, by=["plan"]))
    short = short_names([text, "ok"], 28)[0]
    assert counts(open_segment(page, f"plan={text}")) == {(short, "ok"): 1, ("ok", "ok"): 1}
    assert page.locator("img").count() == 0


def test_breaches_are_marked_in_the_table_and_the_trend(show):
    data = table()
    checks = [{"metric": "accuracy", "by": "day", "min": 0.8}]
    page = show(cmgate.check({"columns": COLUMNS, "bins": {"day": "day"}, "checks": checks}, data))
    days = data.group_by("day").agg(accuracy=(pl.col("label") == pl.col("pred")).mean()).sort("day")
    low = [str(day) for day, accuracy in days.rows() if accuracy < 0.8]
    assert 0 < len(low) < 10

    trend = page.locator("#trends .chart").first
    tips = [dot.get_attribute("title") for dot in trend.locator(".dot").all()]
    assert tips == [f"{day}: {accuracy:.3f}" for day, accuracy in days.rows()]
    assert [dot.get_attribute("title")[:10] for dot in trend.locator(".dot.fail").all()] == low
    assert trend.locator(".key").inner_text() == "limit 0.8"
    page.get_by_label("Breaches only").check()
    assert sorted(column(page, "Segment")) == [f"day={day} FAIL" for day in low]


def test_a_thousand_classes_show_their_commonest_confusions(show):
    confused = pl.DataFrame({"label": ["c900"] * 50, "pred": "c7", "plan": "paid"})
    data = pl.concat([table(1000, 20_000).select(confused.columns), confused])
    text = render("html", audit(data, by=["plan"]))
    assert len(text.encode()) < 300_000
    page = show(text)
    assert "Left out: 980 more classes" in page.inner_text("#classes")
    for heatmap, rows in [
        (page.locator("#classes .heatmap"), data),
        (open_segment(page, "plan=paid"), data.filter(plan="paid")),
    ]:
        drawn = {actual for actual, _ in grid(heatmap)}
        assert {"c900", "c7"} < drawn
        assert counts(heatmap) == Counter(
            (label, pred if pred in drawn else "(other)")
            for label, pred in rows.select("label", "pred").rows()
            if label in drawn
        )


def many_segments(names):
    rng = np.random.default_rng(2)
    size = 6 * len(names)
    label = rng.integers(0, 2, size)
    pred = np.where(rng.random(size) < 0.8, label, 1 - label)
    data = pl.DataFrame({"label": label, "pred": pred, "shop": names * 6})
    checks = [{"metric": "accuracy", "by": "shop", "min": 0.5}]
    return data, render("html", cmgate.check({"columns": COLUMNS, "checks": checks}, data))


def test_fifty_thousand_segments_are_all_within_reach(show):
    data, text = many_segments([f"s{n}" for n in range(50_000)])
    assert len(text.encode()) < 3_000_000
    page = show(text)
    assert page.inner_text("[role=status]") == "Showing 20 of 50,000 segments"
    assert page.locator("*").count() < 2000
    rows = data.filter(shop="s49999").select(pl.col("label", "pred").cast(pl.String)).rows()
    assert counts(open_segment(page, "shop=s49999")) == Counter(rows)


def test_segments_that_do_not_fit_are_counted(show):
    rng = random.Random(3)
    _, text = many_segments([rng.randbytes(70).hex() for _ in range(20_000)])
    assert len(text.encode()) < 3_000_000
    page = show(text)
    kept = int(page.inner_text("[role=status]").split()[3].replace(",", ""))
    assert 5000 < kept < 20_000
    assert f"Left out: {20_000 - kept:,} more segments" in page.inner_text("#segments")


def test_scores_alone_draw_curves_and_no_matrix(show):
    data = pl.DataFrame({"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.35, 0.8], "plan": "free"})
    gate = {
        "columns": {"label": "label", "score": "score"},
        "segments": ["plan"],
        "checks": [{"metric": "roc_auc", "min": 0.7}],
    }
    page = show(cmgate.check(gate, data, curves=True))
    titles = page.locator("#scores figcaption b").all_inner_texts()
    assert titles == ["ROC", "Precision and recall", "Calibration"]
    assert "50,50" in page.locator("#scores .line").first.get_attribute("d")
    assert page.locator(".heatmap").count() == 0
    assert column(page, "roc auc") == ["0.750"]


def test_multilabel_shows_the_counts_of_each_tag(show):
    data = pl.DataFrame({"label": [["a", "b"], ["a"], []], "pred": [["a"], ["a", "b"], ["a"]]})
    page = show(cmgate.audit(data, **COLUMNS))
    head, first = (page.locator("#classes tr").nth(at).inner_text().split() for at in (0, 1))
    tag = dict(zip(head, first, strict=True))
    assert [tag[key] for key in ("Class", "tp", "fp", "fn", "tn")] == ["a", "2", "1", "0", "0"]
    assert page.locator(".heatmap").count() == 0
