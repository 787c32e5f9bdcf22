"""A change against recent runs must be beyond their own variation too."""

from datetime import date, timedelta

import polars as pl
import pytest

from tests.verdicts.gates import entries, run, statuses, table

FIRST = date(2026, 1, 1)
NO_WORSE = {"metric": "recall", "max_regression": 0, "evidence": "significant"}
VARYING, STEADY = [8300, 8700] * 7, [8490, 8510] * 7


def against_recent(days, *checks, **keys):
    """Each day is the keywords of `table`, or its true positives of 10,000. The last is judged."""
    tables = (day if isinstance(day, dict) else {"a": (day, 10_000 - day, 9, 99)} for day in days)
    data = pl.concat(
        table(**t).with_columns(day=FIRST + timedelta(i)) for i, t in enumerate(tables)
    )
    settings = {"window": {"column": "day", "last": "1d"}, "baseline": {"recent": 14}, **keys}
    return run(data, *checks, as_of=str(FIRST + timedelta(len(days))), **settings)


@pytest.mark.parametrize(
    ("days", "status"),
    [([*VARYING, 8250], "inconclusive"), ([*STEADY, 8250], "fail"), ([*VARYING, 7900], "fail")],
)
def test_a_change_is_held_against_how_much_the_days_vary(days, status):
    (entry,) = entries(against_recent(days, NO_WORSE))
    assert (entry["baseline_value"], entry["status"]) == (pytest.approx(0.85), status)


def test_steady_days_do_not_excuse_sampling_noise():
    days = [*STEADY, {"a": (16, 4, 9, 99)}]
    assert against_recent(days, NO_WORSE).summary[0]["status"] == "inconclusive"


@pytest.mark.parametrize(("earlier", "status"), [(4, "warn"), (5, "fail")])
def test_it_takes_five_runs_to_fail(earlier, status):
    assert against_recent([*STEADY[:earlier], 5000], NO_WORSE).status == status


def test_counts_and_totals_are_compared_with_the_mean_run():
    checks = [{"metric": name, "max_change": 1} for name in ("rows", "total_cost", "profit")]
    settings = {
        "costs": [{"actual": 1, "predicted": 0, "cost": 2}],
        "metrics": {"profit": {"formula": "10 * tp - fp"}},
    }
    result = against_recent([*VARYING, 8500], *checks, **settings)
    assert result.checks["baseline_value"].to_list() == pytest.approx([10_108, 3000, 84_991])


def test_only_a_segment_that_most_runs_had_is_missed():
    cells = (850, 150, 9, 99)
    days = [{"a": cells, "usual": cells}] * 13 + [{"a": cells, "usual": cells, "once": cells}]
    result = against_recent([*days, {"a": cells}], NO_WORSE | {"by": "g"})
    assert statuses(result) == {"a": "pass", "usual": "fail"}
