"""What a reader does with the page, in each browser, on synthetic tables."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cmgate
from cmgate.errors import DataError
from cmgate.reports import View
from cmgate.result.run_result import RunResult
from tests.reports import samples

NAMES = "#segment-table > tbody > tr:not(.opened) > th"
FILTER = "[aria-label='Filter segments']"
MORE = ".pager button"
FITS = "e => e.getBoundingClientRect().right <= document.documentElement.clientWidth"
IN_VIEW = """e => {
    const { top, bottom, left, right } = e.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight && left >= 0 && right <= innerWidth;
}"""


def each(page, selector, function):
    return page.eval_on_selector_all(selector, f"all => all.map({function})")


def texts(page, selector):
    return [" ".join(text.split()) for text in each(page, selector, "e => e.textContent")]


def names(page):
    return texts(page, NAMES)


def headings(page):
    return texts(page, "#segment-table > thead th")


def test_one_click_leads_from_a_breach_to_its_matrix(show_in_each):
    page = show_in_each(samples.gate({"metric": "recall", "by": "country", "min": 0.8}))
    page.fill(FILTER, "US")
    assert texts(page, "#checks a") == ["See the confusion matrix of country=NO"]
    page.click("#checks a")
    cells = samples.table().filter(country="NO").group_by("label", "prediction").len()
    expected = [str(size) for size in cells.sort("label", "prediction")["len"]]
    assert texts(page, ".opened .count") == expected
    assert page.eval_on_selector(".opened table", IN_VIEW)


def test_a_check_says_why_its_interval_is_its_own(show):
    check = {"metric": "recall", "by": "country", "min": 0.8}
    words = "its interval differs"
    assert words in show(samples.gate(check | {"evidence": "significant"})).inner_text("#checks")
    assert words not in show(samples.gate(check)).inner_text("#checks")


def test_the_failing_metric_comes_first_and_any_other_can_be_chosen(show_in_each):
    passing = ["accuracy", "precision", "recall", "f1", "mcc", "kappa", "specificity", "npv"]
    failing = {"metric": "false_negative_rate", "by": "country", "max": 0.2}
    page = show_in_each(samples.gate(*({"metric": m, "min": 0.1} for m in passing), failing))
    assert headings(page)[:3] == ["Segment", "rows", "false negative rate"]

    page.select_option("[name=metric]", label="false positive rate")
    negatives = samples.table().filter(label=0).group_by("country")
    rates = negatives.agg(pl.col("prediction").mean())["prediction"].sort(descending=True)
    assert headings(page)[1] == "false positive rate"
    shown = texts(page, "#segment-table > tbody > tr > :nth-child(2)")
    assert shown == [f"{rate:.3f}" for rate in rates]


def test_a_failing_gap_marks_its_two_ends(show_in_each):
    page = show_in_each(samples.gate({"metric": "accuracy", "by": "country", "max_gap": 0.1}))
    right = (pl.col("label") == pl.col("prediction")).mean()
    ranked = samples.table().group_by("country").agg(right).sort("label")["country"]
    page.click("[name=breaches]")
    assert names(page) == [f"country={ranked[end]} fail" for end in (0, -1)]
    assert len(texts(page, "#checks a")) == 2


def test_regressions_come_first_and_noise_is_not_called_better(show_in_each):
    page = show_in_each(samples.two_countries_worse())
    assert sorted(names(page)[:2]) == ["country=C07", "country=C21"]
    words = texts(page, "#segment-table td .direction")
    assert words == ["worse"] * 2 + ["noise"] * 18
    assert sorted(texts(page, "#baseline a")) == ["country=C07", "country=C21"]
    assert texts(page, "#baseline .better") == []


def test_a_lost_segment_is_named(show):
    page = show(replace(samples.everything(), lost_segments=["country=SE"]))
    assert "country=SE has rows in the baseline, but none now" in page.inner_text("#baseline")


def test_on_a_phone_names_stay_in_view_and_the_change_fits(show_in_each):
    page = show_in_each(samples.two_countries_worse(), width=390)
    assert page.eval_on_selector("#segment-table td .direction", FITS)
    page.eval_on_selector("#segments > .scroll", "e => { e.scrollLeft = 2000; e.scrollIntoView() }")
    assert page.eval_on_selector(NAMES, IN_VIEW)


def test_on_a_phone_a_matrix_of_four_classes_is_whole(show_in_each):
    data = samples.confused(["billing", "refund", "shipping", "technical support"])
    page = show_in_each(cmgate.audit(data, by="country"), width=390)
    page.click("#segment-table tbody button")
    assert each(page, ".heatmap .scroll", "e => e.scrollWidth - e.clientWidth") == [0, 0]
    assert each(page, ".heatmap table", FITS) == [True, True]


def test_classes_with_one_long_prefix_can_be_told_apart(show_in_each):
    classes = [
        f"Electronics > Computers & Accessories > Kind {letter}x" for letter in "abcdefghijklmn"
    ]
    page = show_in_each(cmgate.audit(samples.confused(classes)))
    rows = ".heatmap tbody th"
    assert [text[-2:] for text in texts(page, rows)] == [name[-2:] for name in classes]
    assert all(each(page, rows, "e => e.scrollWidth <= e.clientWidth"))
    assert "The commonest confusions" in page.inner_text("#classes")


@pytest.fixture(scope="module")
def stores():
    row = np.arange(2000)
    data = {"label": 1, "store": [f"store-{n % 200}" for n in row], "age": row % 80}
    right = (row % 200 == 1) | (row % 7 > 2)
    data |= {"prediction": right.astype(int), "sex": np.where(right, "Male", "Female")}
    return cmgate.audit(pl.DataFrame(data), by=["store", "sex", "age"], bins={"age": [25, 65]})


def test_exact_matches_come_first(show_in_each, stores):
    page = show_in_each(stores)
    for query, first in [
        ("male", "sex=Male"),
        ("store-1", "store=store-1"),
        ("age>=65", "age ≥ 65"),
        ("age=>=65", "age ≥ 65"),
    ]:
        page.fill(FILTER, query)
        assert names(page)[0] == first


def test_show_more_keeps_open_matrices_and_the_focus(show_in_each, stores):
    page = show_in_each(stores, View(top=100))
    page.click("#segment-table tbody button")
    page.click(".opened [value=shares]")
    page.press(MORE, "Enter")
    assert page.evaluate("document.activeElement.textContent") == "Show more"
    page.press(MORE, "Enter")
    assert page.inner_text("[role=status]") == "Showing 205 of 205 segments"
    assert each(page, NAMES, "e => e.parentElement === document.activeElement")[200]
    assert each(page, ".opened [value=shares]", "e => e.checked") == [True]


def test_a_multilabel_segment_opens_its_tags(show_in_each):
    page = show_in_each(samples.kinds_of_run()["multilabel"])
    assert names(page)[0] == "country=NO"
    page.click("#segment-table tbody button")
    head, *rows = each(page, ".tags tr", "e => [...e.cells].map(cell => cell.textContent)")
    cat = dict(zip(head, next(row for row in rows if row[0] == "cat"), strict=True))
    norway = samples.table().filter(country="NO")
    assert int(cat["tp"]) == norway.filter(animal="cat", guess="cat").height


def test_an_error_page_has_its_date_and_runbook(show):
    result = RunResult.from_error(DataError("No rows."), "nightly")
    result.run.update(as_of="2027-01-02T03:00:00Z", runbook=samples.RUNBOOK)
    header = show(result).inner_text("header")
    assert "2027-01-02 03:00" in header
    assert samples.RUNBOOK in header


def test_curves_mark_the_cutoff_in_use(show):
    data = samples.table().drop("prediction")
    gate = {"columns": {"label": "label", "score": "score"}, "cutoff": 0.3}
    page = show(cmgate.check(gate | {"checks": [{"metric": "f1", "min": 0.1}]}, data, curves=True))
    flagged = data.group_by("label").agg((pl.col("score") >= 0.3).mean()).sort("label")["score"]
    ring = page.locator("#scores .ring").first.evaluate("e => [e.style.left, e.style.bottom]")
    assert [float(side[:-1]) / 100 for side in ring] == pytest.approx(list(flagged), abs=1e-4)
    assert "cutoff in use: 0.3" in page.inner_text("#scores")
