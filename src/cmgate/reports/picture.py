"""The confusion matrix as a Matplotlib figure, and as a PNG, SVG or PDF file."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from functools import partial
from io import BytesIO

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from cmgate.errors import counted
from cmgate.reports import View
from cmgate.reports.escaping import printable
from cmgate.reports.names import with_plain_ranges
from cmgate.reports.panels import Panel, panels
from cmgate.reports.selection import NO_MATRIX, has_matrix, require_matrix
from cmgate.reports.signatures import MAKER
from cmgate.reports.wording import ESTIMATES, amount, percent, shortened, size_unit, verdict_line
from cmgate.result.run_result import RunResult

_DPI = 150
_POINTS_PER_INCH = 72
_LETTER_WIDTH = 0.62  # of a digit or an average letter, as a share of the font's size
_MOST_WITH_ZEROS = 10  # classes; a larger grid leaves its empty cells blank
# Matplotlib's own font has no Chinese, Japanese or Korean.
_SPARE_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")


class MatrixFigure(Figure):
    """A figure that a notebook shows, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return _saved(self, "png", dpi=100)


def matrix_figure(
    result: RunResult, *, shares: bool = False, ids: Sequence[int] = (0,), transpose: bool = False
) -> Figure:
    """Cells show counts, or `shares` of their actual class. Each segment of `ids` has a panel."""
    require_matrix(result)
    drawn, remarks = panels(with_plain_ranges(result), ids)
    if transpose:
        drawn = [panel.transposed() for panel in drawn]
    across = len(drawn) if len(drawn) <= 3 else math.ceil(math.sqrt(len(drawn)))
    down = math.ceil(len(drawn) / across)
    rows, columns = (max(panel.sizes.shape[axis] for panel in drawn) for axis in (0, 1))
    cell = max((4.4 if len(drawn) == 1 else 2.6) / max(rows, columns), 0.34)  # inches
    cell_width = max(cell, 0.9) if result.run.get("task") == "multilabel" else cell
    font = min(max(cell * 24, 10, rows * 0.32), 16 if rows > 30 else 13)
    names = max(len(name) for panel in drawn for name in (*panel.rows, *panel.columns))
    margin = names * _LETTER_WIDTH * font / _POINTS_PER_INCH
    slanted = margin > cell_width * 0.9
    width = across * (columns * cell_width + margin + 0.7) + 1.2
    height = down * (rows * cell + 1.1 + slanted * margin * 0.75) + 0.7

    layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)
    figure = MatrixFigure(figsize=(width, height), layout=layout)
    every = [figure.add_subplot(down, across, at + 1) for at in range(len(drawn))]
    for axes, panel in zip(every, drawn, strict=True):
        image = _draw_grid(axes, panel, font, slanted)
        _write_cells(axes, panel, shares, cell_width)
    bar = figure.colorbar(image, ax=every, format=PercentFormatter(1), shrink=0.8, aspect=30)
    bar.set_label("Share of the actual class", fontsize=font)
    unit = size_unit(result)
    remarks.insert(
        0, f"Shares of each actual class's {unit}." if shares else f"Cells count {unit}."
    )
    if result.run.get("estimated"):
        remarks.append(ESTIMATES)
    title = f"{result.name}: confusion matrix" if result.name else "Confusion matrix"
    figure.suptitle(_wrapped(title, width, font + 3), fontsize=font + 3, fontweight="bold")
    figure.supxlabel(_wrapped(" ".join(remarks), width, font - 2), fontsize=font - 2, color="0.3")
    return _with_literal_text(figure)


def _draw_grid(axes: Axes, panel: Panel, font: float, slanted: bool) -> AxesImage:
    # The square root keeps rare confusions in sight beside a strong diagonal.
    shading = PowerNorm(0.5, vmin=0, vmax=1)
    image = axes.imshow(panel.shares, "Blues", shading, aspect="auto", interpolation="none")
    axes.set_xticks(range(len(panel.columns)), map(printable, panel.columns))
    axes.set_yticks(range(len(panel.rows)), map(printable, panel.rows))
    axes.tick_params(length=0, labelsize=font)
    for label in axes.get_xticklabels() if slanted else []:
        label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    axes.set_ylabel(panel.axes[0], fontsize=font + 1, fontweight="bold")
    axes.set_xlabel(panel.axes[1], fontsize=font + 1, fontweight="bold")
    name = textwrap.fill(shortened(printable(panel.segment), 80), 34)
    axes.set_title(f"{name}\n{counted(panel.total, 'row')}".strip(), fontsize=font)
    axes.grid(False)
    axes.spines[:].set_color("0.8")
    return image


def _write_cells(axes: Axes, panel: Panel, shares: bool, cell_width: float) -> None:
    crowded = max(panel.sizes.shape) > _MOST_WITH_ZEROS
    count = _in_few_digits if crowded else amount
    texts = {
        (row, column): percent(panel.shares.item(row, column)) if shares else count(size)
        for (row, column), size in np.ndenumerate(panel.sizes)
        if size or not crowded
    }
    longest = max(map(len, texts.values()), default=1)
    room = 0.9 * cell_width * _POINTS_PER_INCH
    font = min(room / (longest * _LETTER_WIDTH), room / 2.2, 22 if not crowded else 11)
    for (row, column), text in texts.items():
        ink = "white" if panel.shares[row, column] > 0.4 else "black"
        axes.text(column, row, text, ha="center", va="center", size=font, c=ink, in_layout=False)


def _in_few_digits(size: float) -> str:
    """`950`, `1.2k`, `34M`."""
    for power, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size >= power * 0.9995:
            return f"{size / power:.{int(size < 9.95 * power)}f}{letter}"
    return f"{size:.0f}" if size >= 10 else amount(size) if size >= 0.05 else "<0.1"


def _wrapped(text: str, inches: float, font: float) -> str:
    letters = int(inches * _POINTS_PER_INCH / (font * _LETTER_WIDTH))
    return textwrap.fill(printable(text), letters, max_lines=8, placeholder="…")


def _with_literal_text(figure: Figure) -> Figure:
    """Matplotlib would read a name such as `$5 to $10` as a formula."""
    fonts = [*rcParams["font.family"], *sorted(set(_SPARE_FONTS) & set(get_font_names()))]
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=fonts)
    return figure


def _card(result: RunResult) -> Figure:
    """In place of a matrix, so that an earlier run's picture never stays."""
    figure = Figure(figsize=(8, 3))
    lines = [verdict_line(result), *([] if result.error else [NO_MATRIX])]
    text = "\n\n".join(_wrapped(line, 7.4, 12) for line in lines)
    figure.text(0.04, 0.5, text, fontsize=12, verticalalignment="center")
    return _with_literal_text(figure)


def _saved(figure: Figure, kind: str, dpi: int = _DPI) -> bytes:
    file = BytesIO()
    metadata = {"Software" if kind == "png" else "Creator": MAKER}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the picture shows that itself
        figure.savefig(file, format=kind, dpi=dpi, metadata=metadata)
    return file.getvalue()


def _render(kind: str, result: RunResult, view: View) -> bytes:
    if not has_matrix(result):
        return _saved(_card(result), kind)
    return _saved(matrix_figure(result, transpose=view.transpose), kind)


png, svg, pdf = (partial(_render, kind) for kind in ("png", "svg", "pdf"))
