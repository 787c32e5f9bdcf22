from dataclasses import replace

from cmgate.history.recording import record
from cmgate.history.timeline import load
from cmgate.reports import View
from cmgate.reports.html.history import render
from tests.history.runs import record_days, record_slide, run


def test_the_page_shows_streaks_and_trends_on_a_phone(show, tmp_path):
    record_days(tmp_path / "runs", 10, 9, 7, None, 3)
    page = show(render(load(tmp_path / "runs"), View()), width=360)
    recall = page.locator(".streak", has_text="recall")
    assert "failing since 2027-01-03 (2 runs)" in recall.inner_text()
    assert [tick.get_attribute("title") for tick in recall.locator(".strip i").all()] == [
        f"2027-01-0{day}: {status}"
        for day, status in enumerate(["pass", "pass", "fail", "not judged", "fail"], 1)
    ]
    breaches = page.locator(".chart").first.locator(".dot.fail").all()
    tips = [dot.get_attribute("title") for dot in breaches]
    assert [tip.partition(" (")[0] for tip in tips] == ["2027-01-03: 0.700", "2027-01-05: 0.300"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_names_stay_text(show, tmp_path):
    text = '"><img src=x onerror=alert(1)>'
    result = run(1, 5)
    summary = [check | {"name": text} for check in result.summary]
    for _ in range(2):
        record(replace(result, name=text, summary=summary), tmp_path / "runs")
    (tmp_path / "runs" / "<img>.json").write_text("x")
    page = show(render(load(tmp_path / "runs"), View()))
    assert page.locator("img, script").count() == 0
    assert text in page.inner_text("#gate-1 h2")
    assert "<img>.json" in page.inner_text("#unreadable")


def test_a_segment_can_be_read_on_a_phone_and_on_paper(show, tmp_path):
    page = show(render(load(record_slide(tmp_path / "runs")), View()), width=360)
    chart = page.locator(".chart", has_text="country=NO")
    assert "First breach\t2027-01-05\t0.770 (" in chart.inner_text()
    assert chart.locator(".dot.fail").count() == 2
    heights = {
        point.split(",")[1] for point in chart.locator(".limit").get_attribute("d")[1:-2].split()
    }
    assert len(heights) == 2  # the floor as it was, and as it is
    assert chart.locator(".changed").get_attribute("d").count("V") == 1
    third_day = chart.locator("details tr", has_text="2027-01-03")
    assert not third_day.is_visible()
    page.emulate_media(media="print")
    assert third_day.evaluate("row => row.checkVisibility()")
    page.emulate_media(media="screen")
    chart.locator("summary").click()
    assert "0.870" in third_day.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
