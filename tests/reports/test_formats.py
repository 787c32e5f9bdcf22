import json
import subprocess
import sys

import pytest

from cmgate.errors import DataError
from cmgate.reports import FORMATS, View, render
from cmgate.result.run_result import RunResult
from tests.reports.samples import everything, kinds_of_run


def test_importing_the_formats_loads_no_heavy_library():
    code = "import sys, cmgate.reports.wording; print({'polars', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", FORMATS)
def test_an_error_renders_with_a_file_name_that_is_not_utf8(name):
    report = render(name, RunResult.from_error(DataError("Cannot read caf\udce9.csv.")))
    content = report if isinstance(report, bytes) else report.encode()
    assert content.startswith((b"\x89PNG", b"%PDF")) or b"error" in content.lower()


@pytest.mark.parametrize("name", ["text", "markdown", "junit", "prometheus", "csv"])
def test_a_saved_result_renders_as_the_original_did(name):
    for result in [everything(), *kinds_of_run().values()]:
        saved = RunResult.from_json(render("json", result))
        assert render(name, saved, View()) == render(name, result, View())


@pytest.mark.parametrize(("key", "value"), [("segment", []), ("segment", ""), ("rows", 10**40)])
def test_a_damaged_segment_of_a_saved_result_is_refused(key, value):
    document = everything().to_dict()
    document["segments"][1][key] = value
    with pytest.raises(DataError, match="not a whole cmgate result"):
        RunResult.from_json(json.dumps(document))
