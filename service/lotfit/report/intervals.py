"""Points with their intervals, in named rows. Classes, fits, groups and items are compared in this way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas


class Panel(NamedTuple):
    """Each of the `series` has a row for each of the `names`, with a mean, a low end and a high end."""

    label: str
    names: Sequence[str]
    series: Sequence[pd.DataFrame]

    @property
    def height(self) -> float:
        lines = max(name.count("\n") + 1 for name in self.names)
        return max(row_height(len(self.series)), 0.14 * lines + 0.06 * (len(self.names) < 20)) * (
            len(self.names) + 0.2
        )


def row_height(series: int) -> float:
    return max(0.14, 0.04 + 0.06 * series)


def interval_figure(canvas: Canvas, panels: Sequence[Panel], legend: Sequence[str], note: str) -> Figure:
    """Put the panels one above another. `legend` names the series."""
    markers = []
    for axes, panel in zip(canvas.panels([panel.height for panel in panels]), panels, strict=True):
        markers = draw_panel(canvas, axes, panel)
    return canvas.finish(dict(zip(legend, markers, strict=False)), note=note)


def draw_panel(canvas: Canvas, axes: Axes, panel: Panel, colours: Sequence[Any] = ()) -> list[Any]:
    """Return the marker of each series."""
    count, markers = len(panel.series), []
    for at, points in enumerate(panel.series):
        mean, low, high = points.to_numpy(float).T
        rows = np.arange(len(panel.names)) + 0.6 * ((at + 0.5) / count - 0.5)
        colour = colours[at] if colours else style.shade(at, count)
        shapes.add_segments(axes, low, high, rows, rows, color=colour)
        markers += axes.plot(mean, rows, style.MARKERS[at], color=colour, markersize=3, clip_on=False)
    canvas.name_rows(axes, panel.names)
    axes.set_xlabel(panel.label)
    axes.grid(axis="x", color=style.GRID, linewidth=0.5)
    return markers
