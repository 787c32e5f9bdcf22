"""The page as a whole: what it says, that text stays text, and how it lays out."""

import pytest

from cmgate.errors import DataError
from cmgate.reports import View, render
from cmgate.reports.escaping import printable
from cmgate.reports.wording import interval
from cmgate.result.run_result import RunResult
from tests.reports import samples

MARKUP = [
    '"><img src=x onerror=alert(1)>',
    "' onmouseover='alert(1)",
    "</script><script>alert(1)</script><!--",
    "</title></style></pre>{{ 7 * 7 }}",
]
SHAPE = "[...document.querySelectorAll('*')].map(e => [e.tagName, ...e.getAttributeNames()])"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def test_the_verdict_and_failures_come_first_and_need_no_script(show):
    page = show(samples.everything(), java_script_enabled=False)
    text = page.inner_text("body")
    wanted = [
        "FAIL",
        "1 of 3 checks failed",
        samples.RUNBOOK,
        "recall by country",
        "country=NO",
        "Recall is 0.6, against a minimum of 0.8, on 30 positives.",
        "cmgate rows table.parquet --segment country=NO --cell fn",
        "country=US",
    ]
    places = [text.index(words) for words in wanted]
    assert places == sorted(places)
    assert page.locator("#segment-table tbody tr").count() == 2
    assert page.locator(".heatmap .count").all_inner_texts() == ["135", "5", "15", "45"]


def test_every_part_of_a_result_is_shown(show_in_each):
    page = show_in_each(samples.everything())
    for section, words in [
        ("checks", "traffic mix"),
        ("warnings", "(missing)"),
        ("waivers", "expired after 2026-03-01 and no longer applies"),
        ("overall", interval([0.621, 0.853])),
        ("baseline", "fixes 7 rows and breaks 11"),
        ("baseline", "worse"),
        ("classes", "0.964"),
        ("fairness", "-0.300"),
        ("scores", "best F1, lowest cost"),
        ("run", "4 left out for a missing label"),
    ]:
        assert words in page.inner_text(f"#{section}")


def test_findings_come_with_their_checks(show):
    result = samples.discovered()
    page = show(result)
    assert page.inner_text("h1").strip() == "DISCOVER"
    assert page.inner_text(".finding h3") == "country=NO, device=(missing)"
    assert page.inner_text(".finding pre") == result.findings[0]["check"]


def test_an_error_shows_its_message_and_no_pass(show):
    page = show(RunResult.from_error(DataError("No column '<b>'.\nFound: a, b."), "nightly"))
    assert page.title() == "ERROR nightly"
    assert page.inner_text("header pre").strip() == "No column '<b>'.\nFound: a, b."
    assert "pass" not in page.inner_text("body").lower()


@pytest.mark.parametrize(
    "text", ["".join(MARKUP), *MARKUP[1:3], " ".join(samples.HOSTILE[3:5]), samples.HOSTILE[11]]
)
def test_hostile_values_add_no_element_or_attribute(show, text):
    page = show(samples.everything(text))
    assert page.evaluate(SHAPE) == show(samples.everything()).evaluate(SHAPE)
    assert page.text_content("#warnings li") == printable(text)
    label = page.locator("#segment-table tbody th").first.text_content()
    assert label.isprintable()
    assert label.startswith(f"country={text[:1] if text[0].isprintable() else ''}")


@pytest.mark.parametrize(
    ("runbook", "is_link"),
    [
        ("https://example.com/a?b=1&c='2'", True),
        ("javascript:alert(1)//https://example.com", False),
        ("data:text/html,<script>alert(1)</script>", False),
        ("https://example.com then page the owner", False),
        ("docs/runbook.md", False),
    ],
)
def test_only_a_web_address_becomes_a_link(show, runbook, is_link):
    page = show(samples.everything(runbook=runbook))
    assert runbook in page.inner_text(".runbook")
    links = [link.get_attribute("href") for link in page.locator(".runbook a").all()]
    assert links == [runbook] * is_link


@pytest.mark.parametrize("text", ["NO", "W" * 300])
def test_the_page_fits_a_phone(show_in_each, text):
    assert show_in_each(samples.everything(text), width=360).evaluate(OVERFLOW) == 0


def test_dark_follows_the_screen_but_not_the_printer(show):
    page = show(samples.everything(), color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"
    assert max(page.evaluate(background)) < 50
    page.emulate_media(media="print")
    assert page.evaluate(background) == [255, 255, 255]
    assert page.is_visible("text=Recall is 0.6")
    assert not page.is_visible(".controls")


def test_a_value_is_drawn_on_its_side_of_the_limit(show):
    entries = show(samples.everything()).locator(".check.fail > div.entry:has(.dot)")

    def past_the_limit(entry):
        dot, beyond = (entry.locator(part).bounding_box() for part in (".dot", ".beyond"))
        return beyond["x"] + beyond["width"] - dot["x"] - dot["width"] / 2

    failed, passed = map(past_the_limit, entries.all())
    assert failed / passed == pytest.approx((0.8 - 0.6) / (0.8 - 0.9), rel=0.02)


def test_the_same_result_gives_the_same_page():
    result = samples.everything()
    assert render("html", result) == render("html", result)


def test_top_caps_lists_and_says_so():
    page = render("html", samples.everything(), View(top=1))
    assert "Left out: 1 pass." in page
    assert "Showing 1 of 2 segments" in page
