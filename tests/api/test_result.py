"""What a program, a test or a notebook can do with a result."""

import inspect
import multiprocessing
import pickle
from pathlib import Path

import nbclient
import nbformat
import polars as pl
import pytest

import cmgate
from cmgate.api.settings import Settings
from cmgate.gate.load import SETTINGS
from cmgate.reports import ENDINGS

ROOT = Path(__file__).parents[2]
STRICT = ROOT / "configs" / "strict.yaml"
_INHERITED = {}


@pytest.fixture(scope="module")
def failed():
    return cmgate.check(STRICT)


def test_a_failed_gate_fails_a_test_and_says_where(failed):
    assert not failed
    assert "country=BR, device=tablet" in repr(failed)
    assert str(failed).splitlines()[-1].startswith("FAIL fraud-example-strict")
    with pytest.raises(
        AssertionError, match=r"- recall is 0\.\d+ in country=BR.*min 0\.8"
    ) as raised:
        failed.raise_for_status()
    assert isinstance(raised.value, cmgate.GateFailed)
    assert pickle.loads(pickle.dumps(raised.value)).result.to_dict() == failed.to_dict()


def test_a_passed_gate_raises_nothing():
    passed = cmgate.check(ROOT / "configs" / "gate.yaml")
    assert passed
    assert passed.raise_for_status() is None


def test_the_matrix_is_labelled_and_found_by_typed_values():
    by = {"n": [1, 1, 2, None], "flag": [True, False, True, True]}
    result = cmgate.audit(
        ["actual", "b", "c", "b"], ["b", "b", None, "b"], by=by, invalid_predictions="wrong"
    )
    assert result.matrix().to_dict(as_series=False) == {
        "actual_": ["actual", "b", "c"],
        "actual": [0, 0, 0],
        "b": [1, 2, 0],
        "c": [0, 0, 0],
        "(invalid)": [0, 0, 1],
    }
    assert result.matrix(n=1)["b"].to_list() == [1, 1, 0]
    assert (
        result.matrix(n=None)["b"].to_list()
        == result.matrix(flag=False)["b"].to_list()
        == [0, 1, 0]
    )


def test_a_crossed_segment_is_found_in_any_order(failed):
    assert failed.matrix(device="tablet", country="BR").equals(
        failed.matrix(country="BR", device="tablet")
    )
    with pytest.raises(cmgate.ConfigError, match="Did you mean 'tablet'"):
        failed.matrix(country="BR", device="tablets")
    with pytest.raises(cmgate.ConfigError, match="no segments by 'country'"):
        failed.matrix(country="BR")


def test_it_plots_and_converts(failed):
    assert failed.plot().axes[0].get_ylabel() == "Actual"
    assert len(failed.plot(by="age").axes) == 4 + 1  # and the colour bar
    assert failed.to_pandas().shape == failed.to_polars().shape


@pytest.mark.parametrize("ending", ENDINGS)
def test_save_replaces_only_reports(failed, tmp_path, ending):
    path = tmp_path / f"report{ending}"
    path.write_text("mine")
    with pytest.raises(cmgate.ConfigError, match="force=True"):
        failed.save(path)
    assert path.read_text() == "mine"
    failed.save(path, force=True)
    failed.save(path)
    assert path.stat().st_size > 100


def test_save_never_replaces_an_input(failed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = ROOT / "configs" / "predictions.csv"
    cmgate.audit(data).save("main.json")
    compared = cmgate.audit(data, baseline="main.json")
    monkeypatch.chdir(ROOT)
    with pytest.raises(cmgate.ConfigError, match="also an input"):
        compared.save(tmp_path / "main.json", force=True)


def test_every_setting_is_a_typed_keyword_of_every_function():
    assert Settings.__annotations__.keys() == SETTINGS.keys() | {"engine", "master", "table"}
    for name in ("check", "audit", "discover", "rows", "init", "backtest"):
        assert SETTINGS.keys() <= inspect.signature(getattr(cmgate, name)).parameters.keys()
        assert name in dir(cmgate)


def _in_a_worker(frame):
    result = cmgate.check(STRICT, frame)
    with pytest.raises(cmgate.GateFailed, match="country=BR"):
        result.raise_for_status()
    with pytest.raises(cmgate.CmgateError, match="spawn"):
        result.checks.filter(status="fail")
    with pytest.raises(cmgate.DataError, match="no rows"):
        cmgate.audit([], [])
    return result, result.to_dict()["rows"]


def _with_an_inherited_frame():
    return _in_a_worker(_INHERITED["frame"])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_forked_after_a_run_gets_its_result(failed, monkeypatch):
    chunks = [pl.read_parquet(ROOT / "configs" / "predictions.parquet")] * 60
    monkeypatch.setitem(_INHERITED, "frame", pl.concat(chunks, rechunk=False))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result, rows = pool.apply_async(_with_an_inherited_frame).get(timeout=120)
    assert rows["evaluated"] == 60 * failed.rows["evaluated"]
    assert result.checks.filter(status="fail").height


def test_other_tables_may_be_frames_and_a_baseline_may_be_a_result():
    frame = pl.DataFrame(
        {"id": range(8), "label": [0, 1] * 4, "prediction": [0, 1, 0, 1, 0, 0, 1, 1]}
    ).with_columns(score=pl.col("prediction") * 0.6 + 0.2)
    outputs, labels = frame.drop("label"), frame.select("id", "label").to_pandas()
    joined = cmgate.audit(outputs, id="id", label_table=labels)
    assert joined.metrics["accuracy"][0] == 0.75
    estimated = cmgate.audit(outputs, score="score", estimate_from=frame.lazy())
    assert estimated.metrics["accuracy"][0] == pytest.approx(0.75)
    for baseline, name in ((frame.head(4), "frame"), (cmgate.audit(frame.head(4)), "result")):
        compared = cmgate.audit(frame, baseline=baseline)
        assert compared.baseline["accuracy"][0] == 1
        assert compared.run["baseline"] == f"the baseline {name}"
        assert "cmgate-" not in compared.to_json()
    with pytest.raises(cmgate.DataError, match="the label_table frame"):
        cmgate.audit(outputs, id="id", label_table={"path": pl.concat([frame, frame.reverse()])})


def test_the_example_notebook_runs_and_leaves_the_page_alone(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4)
    where = {"metadata": {"path": tmp_path}}
    nbclient.NotebookClient(notebook, timeout=300, resources=where).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    report = next(data["text/html"] for data in shown if "AUDIT" in data.get("text/html", ""))
    assert "country=NO" in report
    assert not any(tag in report for tag in ("<style", "<script"))
    assert sum("image/png" in data for data in shown) == 2
    assert (tmp_path / "report.html").exists()


def test_a_picture_of_one_segment_or_of_its_parts(failed):
    def titles(figure):
        return [axes.get_title().split("\n")[0] for axes in figure.axes if axes.get_title()]

    assert titles(failed.plot(device="tablet", country="BR")) == ["country=BR, device=tablet"]
    parts = titles(failed.plot(country="BR", by="device"))
    assert len(parts) > 1
    assert all(title.startswith("country=BR, device=") for title in parts)
