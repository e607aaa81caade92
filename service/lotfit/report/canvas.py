"""Where a figure is drawn: on a new figure of a journal's width, or on the user's own axes.

A new figure is laid out from the sizes of its texts, since Matplotlib's layout is slower than the drawing.
"""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpec
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, MaxNLocator
from matplotlib.transforms import offset_copy

from lotfit.errors import InputError
from lotfit.query.wording import Labels, shortened
from lotfit.report.style import DOUBLE, FONT_SIZE, PaperFigure

# In inches: a line of text, a row of tick labels, and the space at a figure's edge.
_LINE, _TICKS, _EDGE = 0.145, 0.23, 0.06
_NARROW, _LEAST_PANEL = 5.0, 0.7
# A legend's handle, with the space on either side of it.
_HANDLE = 0.42


class Canvas:
    """Draws one figure. Ask for its `panels`, draw in them, and then `finish`."""

    def __init__(
        self, width: float = DOUBLE, labels: Labels | None = None, ax: Any = None, notes: Sequence[str] = ()
    ) -> None:
        """`notes` go under a new figure, after any of its own."""
        self._notes = notes
        self.labels = labels or Labels()
        self._given: list[Axes] = [] if ax is None else list(np.ravel(np.array(ax, object)))
        if ax is not None and not (self._given and all(isinstance(axes, Axes) for axes in self._given)):
            raise InputError("ax takes a Matplotlib axes, or a list with one for each panel.")
        self.width = width if ax is None else self._given[0].bbox.width / self._given[0].figure.dpi + 0.7
        self._row_names: dict[Axes, list[str]] = {}

    @property
    def is_narrow(self) -> bool:
        return self.width < _NARROW

    def panels(
        self, heights: Sequence[float], columns: int = 1, count: int | None = None, last_spans: bool = False
    ) -> list[Axes]:
        """Return `count` panels, or else a full grid, by rows. Each row has its height in inches.

        The last panel may span its row.
        """
        count = count or len(heights) * columns
        self._heights, self._columns = list(heights), columns
        cells: list[Any] = [*range(count - 1), slice(count - 1, None) if last_spans else count - 1]
        if len(self._given) == count:
            self._panels = self._given
        elif self._given[1:]:
            raise InputError(f"This figure has {count} panels. Give ax that many axes, or one to divide.")
        elif self._given:
            self._panels = self._divided(self._given[0], cells)
        else:
            figure = PaperFigure()
            self._grid = GridSpec(len(heights), columns, figure, height_ratios=heights)
            self._panels = [figure.add_subplot(self._grid[cell]) for cell in cells]
        for axes in self._panels:
            wide = self.width / columns > _NARROW
            axes.xaxis.set_major_locator(MaxNLocator(8 if wide else 5, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        return self._panels

    def tiles(self, count: int, height: float) -> list[Axes]:
        """Return panels of one size, in two columns if there is room."""
        columns = 1 if self.is_narrow else 2
        return self.panels([height] * math.ceil(count / columns), columns, count)

    def name_rows(self, axes: Axes, names: Sequence[str]) -> None:
        """Make row 0 the top one, and name the rows. Names that the user did not choose may be shortened."""
        longest = 24 if self.is_narrow else 44
        shown = [
            name
            if self.labels.is_users(name)
            else "\n".join(shortened(line, longest) for line in name.split("\n"))
            for name in names
        ]
        self._row_names[axes] = shown
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.set_yticks(
            range(len(names)) if any(names) else [], shown if any(names) else [], parse_math=False
        )
        axes.tick_params(axis="y", length=0)

    def finish(self, legend: Mapping[str, Any] = {}, heading: str = "", note: str = "") -> Figure:
        """`legend` maps each entry's words to its artist. A `heading` and a `note` span the figure."""
        first, figure = self._panels[0], self._panels[0].get_figure(root=True)
        assert isinstance(figure, Figure)
        left, between, across = self._measure()
        for axes in self._panels:
            # Titles were measured at the size of other text, whatever the user's style gives them.
            title = self._wrapped(axes.get_title("left"), across + 0.1)
            axes.set_title(title, loc="left", parse_math=False, fontsize="medium")
            axes.set_xlabel(self._wrapped(axes.get_xlabel(), across + 0.2), parse_math=False)
            axes.set_ylabel(self.labels.text(axes.get_ylabel()), parse_math=False)
        entries = [self._wrapped(words, self.width - 0.6) for words in legend]
        columns = self._legend_columns(entries)
        options: dict[str, Any] = {"ncols": columns, "frameon": False, "borderaxespad": 0, "borderpad": 0}
        options |= {"columnspacing": 1.0, "handlelength": 1.6, "handletextpad": 0.5, "labelspacing": 0.3}
        if self._given:
            corner = self._panels[min(self._columns, len(self._panels)) - 1].transAxes
            anchor, options["loc"] = offset_copy(corner, figure, y=self._above(0) + 0.04), "lower right"
        else:
            legend_lines = math.ceil(len(entries) / columns) * max(map(_lines, entries), default=0)
            below_heading = self._lay_out(figure, left, between, across, legend_lines, heading, note)
            anchor, options["loc"] = (
                offset_copy(figure.transFigure, figure, -_EDGE, -below_heading),
                "upper right",
            )
        if legend:
            box = first.legend(
                list(legend.values()), entries, bbox_to_anchor=(1, 1), bbox_transform=anchor, **options
            )
            for text in box.get_texts():
                text.set_parse_math(False)
        return figure

    def _divided(self, whole: Axes, cells: list[Any]) -> list[Axes]:
        """Share the axes' place among the panels, of which it stays the first."""
        figure, box = whole.figure, whole.get_position()
        place = (
            whole.get_subplotspec()
            or figure.add_gridspec(left=box.x0, right=box.x1, bottom=box.y0, top=box.y1)[0]
        )
        # A layout engine finds the gaps itself, and would add these to them.
        is_managed = whole.get_figure(root=True).get_layout_engine() is not None  # type: ignore[union-attr]
        gaps: dict[str, Any] = {} if is_managed else {"wspace": 0.35, "hspace": 0.75 / np.mean(self._heights)}
        grid = place.subgridspec(len(self._heights), self._columns, height_ratios=self._heights, **gaps)
        whole.set_subplotspec(grid[0])
        return [whole, *(figure.add_subplot(grid[cell]) for cell in cells[1:])]

    def _measure(self) -> tuple[float, float, float]:
        """Return the left margin, the gap between columns and a panel's width."""
        margins = [self._margin(axes) for axes in self._panels]
        left = max(margins[:: self._columns])
        between = 0.15 + max((margin for at, margin in enumerate(margins) if at % self._columns), default=0)
        across = (self.width - left - 0.16 - between * (self._columns - 1)) / self._columns
        return left, between, max(across, _LEAST_PANEL)

    def _margin(self, axes: Axes) -> float:
        names = self._row_names.get(axes)
        if names is None:
            names = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
        return _EDGE + 0.1 + max(map(_width, names), default=0) + (_LINE + 0.04) * bool(axes.get_ylabel())

    def _lay_out(
        self,
        figure: Figure,
        left: float,
        between: float,
        across: float,
        legend_lines: int,
        heading: str,
        note: str,
    ) -> float:
        """Size the figure and place its panels. Return how far below its top the legend may start."""
        rows, width = len(self._heights), left + across * self._columns + between * (self._columns - 1) + 0.16
        heading = self._wrapped(heading, width - 2 * _EDGE)
        # On a screen, a long line comes out a little wider than it measures.
        note = "\n".join(self._wrapped(text, 0.95 * width) for text in (note, *self._notes) if text)
        below_heading = _EDGE + _LINE * _lines(heading) + 0.05 * bool(heading)
        top = below_heading + (_LINE + 0.01) * legend_lines + 0.06 + self._above(0)
        gap = 0.06 + max((self._below(row - 1) + self._above(row) for row in range(1, rows)), default=0)
        bottom = self._below(rows - 1) + _LINE * _lines(note) + _EDGE
        height = top + sum(self._heights) + gap * (rows - 1) + bottom
        figure.set_size_inches(round(width, 6), height)
        edges = {
            "left": left / width,
            "right": 1 - 0.16 / width,
            "top": 1 - top / height,
            "bottom": bottom / height,
        }
        self._grid.update(wspace=between / across, hspace=gap / np.mean(self._heights), **edges)
        for axes in self._panels:
            axes.set_subplotspec(axes.get_subplotspec())  # type: ignore[arg-type]
        if heading:
            figure.suptitle(heading, y=1 - _EDGE / height, fontsize=FONT_SIZE, parse_math=False)
        if note:
            figure.text(_EDGE / width, _EDGE / height, note, va="bottom", parse_math=False)
        return below_heading

    def _row(self, row: int) -> list[Axes]:
        return self._panels[row * self._columns : (row + 1) * self._columns]

    def _above(self, row: int) -> float:
        return max(
            _LINE * lines + 0.05 * bool(lines)
            for lines in (_lines(axes.get_title("left")) for axes in self._row(row))
        )

    def _below(self, row: int) -> float:
        panels = self._row(row)
        upright = [
            tick.get_text()
            for axes in panels
            if isinstance(axes.xaxis.get_major_locator(), FixedLocator)
            for tick in axes.get_xticklabels()
            if tick.get_rotation()
        ]
        ticks = max([_TICKS, *(_width(text) + 0.1 for text in upright)])
        return ticks + (_LINE + 0.02) * max(_lines(axes.get_xlabel()) for axes in panels)

    def _legend_columns(self, entries: list[str]) -> int:
        """Return the most columns that fit across the figure."""
        widths = np.array([_width(words) + _HANDLE for words in entries])
        fitting = (
            columns
            for columns in range(len(entries), 1, -1)
            if sum(part.max() for part in np.array_split(widths, columns)) <= self.width
        )
        return next(fitting, 1)

    def _wrapped(self, words: str, inches: float) -> str:
        lines = []
        for line in self.labels.text(words).splitlines():
            characters = len(line)
            while characters > 8 and max(map(_width, textwrap.wrap(line, characters)), default=0) > inches:
                characters = min(characters - 2, int(1.1 * len(line) * inches / _width(line)))
            lines += textwrap.wrap(line, max(characters, 1))
        return "\n".join(lines)


def _lines(text: str) -> int:
    return len(text.splitlines())


def _width(text: str) -> float:
    # This is the house style's font, or else that of the user's own figure.
    font = FontProperties()
    return (
        max(
            (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.splitlines()),
            default=0,
        )
        / 72
    )
