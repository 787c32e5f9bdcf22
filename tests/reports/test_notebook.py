from xml.etree import ElementTree

import pytest

from cmgate.reports import render
from tests.reports.samples import HOSTILE, everything, kinds_of_run

TAGS = {
    "div",
    "b",
    "span",
    "details",
    "summary",
    "pre",
    "a",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}


def fragment(result):
    return ElementTree.fromstring(render("notebook", result))


def test_nothing_in_it_can_reach_the_page_around_it():
    for result in [*kinds_of_run().values(), *(everything(text, text) for text in HOSTILE)]:
        elements = list(fragment(result).iter())
        assert {element.tag for element in elements} <= TAGS
        attributes = {name for element in elements for name in element.attrib}
        assert attributes <= {"style", "open", "colspan", "href", "rel"}


@pytest.mark.parametrize(("title", "is_open"), [("Failures", True), ("Segments", False)])
def test_a_gate_opens_on_its_failures(title, is_open):
    sections = {box.findtext("summary/b"): box for box in fragment(everything()).iter("details")}
    assert ("open" in sections[title].attrib) == is_open
    assert "country=NO" in "".join(sections[title].itertext())
