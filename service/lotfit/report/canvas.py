"""Drawing helpers. Panels are placed in inches, since Matplotlib's own layout is slower than the drawing."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

WIDTH = 7.2
MODEL, PALE, PEOPLE, ACCENT, INK = "#0b62a4", "#a9cbe8", "#c4c4c4", "#c8401e", "#222222"

_FONT_SIZE = 8
_STYLE: Any = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")},
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlesize": _FONT_SIZE + 0.5,
    "axes.titley": 1.0,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": _FONT_SIZE,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    # Journals refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "lotfit",
    # Users' names may contain dollar signs, which must not be read as mathtext.
    "text.parse_math": False,
}
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_styling = threading.RLock()


@contextmanager
def house_style() -> Iterator[None]:
    """Build and render figures inside this. The caller's own Matplotlib settings come back afterwards."""
    with _styling, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def render(figure: Figure, file_format: str) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format=file_format, metadata=_UNDATED.get(file_format))
    return output.getvalue()


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height))


def add_panel(
    figure: Figure, left: float, top: float, width: float, height: float, *, x: str = "", y: str = ""
) -> Axes:
    """Add axes with the labels `x` and `y`, measured from the figure's top left corner."""
    across, down = figure.get_size_inches()
    axes = figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_label_coords(0.5, -0.25 / height)
    axes.yaxis.set_label_coords(-0.45 / width, 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(8 if width > 4 else 5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return axes


def add_legend(figure: Figure, entries: dict[str, Any]) -> Legend:
    """Add a legend in one row along the figure's top edge."""
    return figure.legend(
        entries.values(), entries, loc="upper right", ncols=len(entries), borderaxespad=0.2, columnspacing=1.2
    )


def add_rectangles(axes: Axes, left: Any, right: Any, bottom: Any, top: Any, **style: Any) -> PathPatch:
    """Draw any number of rectangles as one artist. They do not move the axes' limits."""
    left, right, bottom, top = np.broadcast_arrays(left, right, bottom, top)
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]], float)
    return add_polygons(axes, corners.transpose(2, 0, 1), **style)


def add_polygons(axes: Axes, corners: np.ndarray, **style: Any) -> PathPatch:
    """Draw any number of polygons as one artist. `corners` has shape (polygons, corners, 2)."""
    patch = PathPatch(Path.make_compound_path_from_polys(corners), **{"linewidth": 0, **style})
    axes.add_artist(patch)
    return patch


def add_segments(axes: Axes, x0: Any, x1: Any, y0: Any, y1: Any, **style: Any) -> Any:
    """Draw any number of line segments as one artist."""
    x0, x1, y0, y1, gap = np.broadcast_arrays(x0, x1, y0, y1, np.nan)
    x, y = np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
    return axes.plot(x, y, solid_capstyle="butt", **style)[0]


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Make row 0 the top one, and name the rows with plain text, which is far cheaper than ticks."""
    axes.set(ylim=(len(labels) - 0.4, -0.6))
    axes.yaxis.set_visible(False)
    for row, label in enumerate(labels):
        axes.text(-0.015, row, label, transform=axes.get_yaxis_transform(), ha="right", va="center_baseline")


def label_margin(labels: Sequence[str]) -> float:
    """The inches that `label_rows` needs to the left of its axes."""
    font = FontProperties(size=_FONT_SIZE)
    points = [text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels]
    return max(max(points, default=0) / 72 + 0.25, 0.6)


def shortened(text: str, length: int = 36) -> str:
    """Shorten text by cutting out its middle, since names often differ only at the end."""
    half = length // 2
    return text if len(text) <= length else f"{text[: half - 1]}…{text[-half:]}"
