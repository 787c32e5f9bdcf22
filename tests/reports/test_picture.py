from collections import Counter
from itertools import pairwise

import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import cmgate
from cmgate.errors import ConfigError
from cmgate.reports import render
from cmgate.reports.picture import matrix_figure
from tests.reports.samples import confused, everything, kinds_of_run, many_classes


def cells(axes):
    """The text of each cell, by the names of its row and its column."""
    rows, columns = (
        [label.get_text() for label in labels]
        for labels in (axes.get_yticklabels(), axes.get_xticklabels())
    )
    places = {text.get_position(): text.get_text() for text in axes.texts}
    return {(rows[row], columns[column]): text for (column, row), text in places.items()}


def test_the_axes_are_named_either_way_round():
    result = cmgate.audit(pl.DataFrame({"label": [1, 1, 1, 0], "prediction": [1, 0, 0, 0]}))
    axes = matrix_figure(result).axes[0]
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("Actual", "Predicted")
    assert cells(axes) == {("0", "0"): "1", ("0", "1"): "0", ("1", "0"): "2", ("1", "1"): "1"}
    turned = matrix_figure(result, shares=True, transpose=True).axes[0]
    assert (turned.get_ylabel(), cells(turned)["0", "1"]) == ("Predicted", "67%")


def test_each_segment_gets_a_panel():
    data = confused(["a", "b", "c"], 300)
    *panels, _scale = cmgate.audit(data, by="country").plot(by="country").axes
    assert len(panels) == 3
    for axes in panels:
        country = axes.get_title().split()[0].removeprefix("country=")
        expected = Counter(data.filter(country=country).select("label", "prediction").rows())
        assert +Counter({key: int(text) for key, text in cells(axes).items()}) == expected


@pytest.mark.parametrize("size", [2, 14, 50])
def test_names_and_numbers_are_legible(size):
    figure = matrix_figure(cmgate.audit(confused([f"intent {n}" for n in range(size)], 2000)))
    FigureCanvasAgg(figure).draw()
    axes = figure.axes[0]
    boxes = [label.get_window_extent() for label in axes.get_yticklabels()]
    assert len(boxes) == size
    assert not any(above.overlaps(below) for above, below in pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0
    cell = axes.get_window_extent().width / size
    assert all(t.get_window_extent().width < cell and t.get_size() >= 8 for t in axes.texts)


def test_a_thousand_classes_keep_their_commonest_confusion():
    figure = matrix_figure(many_classes())
    assert cells(figure.axes[0])["c7", "c8"] == "40"
    assert "Of 1,000 classes" in figure.get_supxlabel()


def test_tags_have_their_four_cells():
    result = kinds_of_run()["multilabel"]
    cat = result.per_class.filter(id=0, **{"class": "cat"})
    assert cells(matrix_figure(result).axes[0])["cat", "missed (fn)"] == str(cat["fn"].item())


def test_a_name_is_no_formula():
    assert render("png", everything(r"$\nonsense{ 東京$")).startswith(b"\x89PNG")


def test_what_cannot_be_drawn_is_refused_with_the_fix():
    with pytest.raises(ConfigError, match="no confusion matrix"):
        matrix_figure(kinds_of_run()["scores alone"])
    with pytest.raises(ConfigError, match=r"no segments by 'plan'\. It has: 'country'"):
        cmgate.Result.from_json(everything().to_json()).plot(by="plan")
