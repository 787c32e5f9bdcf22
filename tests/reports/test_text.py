import re
from dataclasses import replace

import polars as pl
import pytest
from rich.cells import cell_len
from rich.text import Text
from sklearn.metrics import classification_report

import cmgate
from cmgate.errors import DataError
from cmgate.reports import View, render
from cmgate.reports.wording import verdict_line
from cmgate.result.run_result import RunResult
from tests.reports.samples import (
    HOSTILE,
    RUNBOOK,
    assert_inert,
    discovered,
    everything,
    gate,
    kinds_of_run,
    many_classes,
    many_segments,
    summary,
    table,
    two_countries_worse,
)


def text(result, **view):
    return render("text", result, View(**{"verbose": True} | view))


def section(report, title):
    """Its lines as words, without the title, shading and blank lines."""
    body = re.search(rf"^{title}.*\n((?:.? .*\n|\n)*)", report, re.MULTILINE)[1]
    return [line.split() for line in re.sub("[░▒▓█]", "", body).splitlines() if line]


def assert_fits(report, width):
    to_paste = ("cmgate rows", "Runbook: https")
    lines = [line for line in report.splitlines()[:-1] if not line.lstrip().startswith(to_paste)]
    assert [line for line in lines if cell_len(line) > width] == []


def test_a_failure_leads_with_its_reason_command_explanation_and_runbook():
    report = text(everything(), width=120)
    wanted = [
        "FAIL",
        "recall by country",
        "country=NO: Recall is 0.6, against a minimum of 0.8, on 30 positives.",
        "12 rows",
        "  cmgate rows table.parquet --segment country=NO --cell fn\n",
        "actual NO, predicted ok: 15 rows, 100% of the errors",
        "of -0.050 in the segments above together, -0.010 comes from the mix of",
        RUNBOOK,
        "expired after 2026-03-01 and no longer applies",
        "waived until 2027-03-01",
        "Invalid predictions",
        "Confusion matrix",
        "7 rows fixed, 11 rows broken",
        "best F1, lowest cost",
    ]
    places = [report.index(words) for words in wanted]
    assert places == sorted(places)


def test_the_matrix_names_its_axes_either_way_round():
    result = cmgate.audit(pl.DataFrame({"label": [1, 1, 1, 0], "prediction": [1, 0, 0, 0]}))
    assert section(text(result), "Confusion matrix")[:4] == [
        ["predicted"],
        ["actual", "0", "1"],
        ["0", "1", "0"],
        ["1", "2", "1"],
    ]
    assert section(text(result, transpose=True), "Confusion matrix")[:4] == [
        ["actual"],
        ["predicted", "0", "1"],
        ["0", "1", "2"],
        ["1", "0", "1"],
    ]


def test_long_class_names_lend_letters_to_the_columns():
    names = [f"a rather long name {n}" for n in range(6)]
    result = cmgate.audit(pl.DataFrame({"label": names, "prediction": names[::-1]}))
    lines = section(text(result), "Confusion matrix")
    assert lines[1] == ["actual", *"ABCDEF"]
    assert lines[2] == ["A:", *names[0].split(), *"000001"]


def test_the_per_class_report_reads_as_scikit_learns():
    rows = table()
    result = cmgate.audit(rows, label="animal", prediction="guess")
    theirs = classification_report(rows["animal"], rows["guess"], digits=3)
    ours = section(text(result).replace(",", ""), "Per class")
    assert [ours[0][1:], *ours[1:]] == [line.split() for line in theirs.splitlines() if line]


def test_a_passing_check_is_short():
    report = text(gate({"metric": "recall", "by": "country", "min": 0.1}), verbose=False)
    assert len(report.splitlines()) < 30
    assert "Failures" not in report
    assert report.splitlines()[-1].startswith("PASS")


def test_a_failing_check_shows_the_breach_the_checks_and_the_matrix():
    result = gate({"metric": "recall", "by": "country", "min": 0.8})
    short = text(result, verbose=False)
    titles = re.findall(r"^(Failures|Checks|Confusion matrix|Per class|Segments)", short, re.M)
    assert titles == ["Failures", "Checks", "Confusion matrix"]
    assert len(short.splitlines()) < 35
    assert "--verbose" in short
    assert "Segments" in text(result)


def test_the_last_line_names_the_worst_breach_and_is_never_cut():
    name = "a country with a long name " * 9
    last = text(everything(name), width=40).splitlines()[-1]
    assert f"recall is 0.600 in country={name}" in last


def test_the_failing_metric_leads_the_segment_table():
    passing = ["accuracy", "precision", "recall", "f1", "mcc", "kappa"]
    failing = {"metric": "false_negative_rate", "by": "country", "max": 0.2}
    result = gate(*({"metric": name, "min": 0.1} for name in passing), failing)
    head, worst, *_ = section(text(result), "Segments")
    assert (head[2], worst[:2]) == ("fnr", ["✗", "country=NO"])


def test_segments_that_got_worse_are_listed_and_noise_is_marked():
    report = text(replace(two_countries_worse(), lost_segments=["country=SE"]), width=160)
    lost, _, *worse = section(report, "Segments that got worse")
    assert lost[:2] == ["!", "country=SE"]
    assert sorted(row[0] for row in worse) == ["country=C07", "country=C21"]
    assert "better" not in report
    assert [row[5] for row in section(report, "Segments  ")[1:4]] == ["worse", "worse", "noise"]


def test_a_printed_cutoff_gives_its_row():
    result = everything()
    thirds = replace(result, cutoffs=[result.cutoffs[0] | {"cutoff": 2 / 3}])
    assert float(section(text(thirds), "Cutoffs")[1][0]) == 2 / 3
    assert repr(2 / 3) in render("html", thirds)


def test_each_segment_of_a_multilabel_run_shows_its_weakest_tags():
    head, *rows = section(text(kinds_of_run()["multilabel"]), "Weakest tags")
    worst = dict(zip(head, rows[0], strict=True))
    missed = table().filter(country="NO", device=worst["tag"]).height  # never predicted
    assert (worst["segment"], worst["tp"], worst["fn"]) == ("country=NO", "0", str(missed))


def test_a_value_just_past_its_limit_is_not_shown_as_the_limit():
    result = replace(everything(), summary=[summary("recall", "fail", {"fail": 1}, worst=0.79996)])
    assert "0.79996" in section(text(result, verbose=False), "Checks")[1]


@pytest.mark.parametrize("width", [40, 60, 80, 160])
def test_every_kind_of_run_fits_the_width_and_ends_in_its_verdict(width):
    for result in [everything(), *kinds_of_run().values()]:
        report = text(result, width=width)
        assert_fits(report, width)
        assert_inert(report)
        assert report.splitlines()[-1] == verdict_line(result)


def test_a_gate_names_the_segment_columns_that_it_has_no_room_for():
    assert "No room for fixed, broken, precision." in text(everything(), width=56)
    assert "No room" not in text(everything(), width=100)


def test_a_matrix_too_wide_for_counts_shows_shares_and_then_confusions():
    cells = pl.DataFrame(
        {
            "label": [*range(10), 0],
            "prediction": [*range(10), 1],
            "n": [3_000_000] * 10 + [1_000_000],
        }
    )
    report = text(cmgate.audit(cells, count="n"))
    assert section(report, "Confusion matrix")[2][:4] == ["0", "75%", "25%", "0%"]
    assert section(report, "Commonest confusions")[1] == ["0", "1", "1,000,000", "25%"]


def test_a_narrow_audit_loses_no_number():
    def numbers(width):
        *body, _verdict = text(
            replace(everything(), summary=[], checks=everything().checks.clear(), status="pass"),
            width=width,
        ).splitlines()
        return set(re.findall(r"\d[\d.,]*\d", "\n".join(body)))

    assert numbers(40) == numbers(160)


def test_colour_changes_only_the_look():
    coloured, plain = text(everything(), color=True), text(everything())
    assert "\x1b[" in coloured
    assert Text.from_ansi(coloured).plain.split() == re.sub("[░▒▓█]", "", plain).split()


@pytest.mark.parametrize("hostile", HOSTILE)
@pytest.mark.parametrize("width", [40, 74, 80])
def test_hostile_text_stays_text(hostile, width):
    error = RunResult.from_error(DataError(hostile), hostile)
    for result in (everything(hostile, runbook=hostile), error):
        report = text(result, width=width)
        assert_inert(report)
        assert_fits(report, width)
    assert_inert(text(discovered(hostile), width=width))


def test_rich_markup_and_emoji_codes_are_shown_as_typed():
    assert "country=[bold red]x[/] :smile:" in text(everything("[bold red]x[/] :smile:"))


def test_many_classes_give_the_commonest_confusions():
    report = text(many_classes())
    assert section(report, "Commonest confusions")[1][:3] == ["c7", "c8", "40"]
    assert "980 more classes" in report
    assert len(report.splitlines()) < 90


def test_many_segments_give_the_worst_and_a_count_of_the_rest():
    result = many_segments()
    report = text(result)
    failures = result.checks.filter(status="fail").height
    assert (
        f"{failures - len(re.findall('^    shop=', report, re.MULTILINE)):,} more breaches"
        in report
    )
    assert "49,990 more segments" in report
    assert "49,997 more segments" in text(result, top=3)
    assert len(report.splitlines()) < 110


def test_the_fairness_table_has_each_groups_gap_and_ratio():
    assert ["country=NO", "100", "0.600", "-0.300", "0.67"] in section(
        text(everything()), "Fairness"
    )


def test_a_run_without_labels_shows_selections_and_no_matrix():
    rows = table().select("country", "prediction")
    report = text(cmgate.audit(rows, by="country", reference="country"))
    head, *groups = section(report, "Fairness  against the highest")[:4]
    selected = dict(rows.group_by("country").sum().rows())
    assert head[:4] == ["group", "rows", "selected", "rate"]
    assert {row[0].removeprefix("country="): int(row[2]) for row in groups} == selected
    assert not re.search("matrix|recall|lack of a label", report)


def test_findings_come_with_their_checks():
    report = text(discovered())
    assert "error_rate 0.300 against 0.100 on the rest, on 1,000 rows" in report
    assert "    - metric: error_rate\n      segment: {country: NO, device: null}\n" in report
    assert "Skipped NO: an id" in report
    assert "No segment is worse" in text(replace(discovered(), findings=[]))
