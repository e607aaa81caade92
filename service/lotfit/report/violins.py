"""The paper's Figure 3: the posterior of each rule probability."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.query import description
from lotfit.query.wording import Labels
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit
from lotfit.text import listed

MOST_PER_NONTERMINAL = 120

# A full figure fits the height of a journal's page.
_ROWS_PER_FIGURE, _ROWS_BETWEEN, _ROW = 60, 3, 0.14
_POINTS = 48


class Panel(NamedTuple):
    """Some `rows` of a `group` of estimates. `part` says which, unless they are all."""

    group: str
    part: str
    rows: pd.DataFrame

    def names(self, labels: Labels, are_flagged: Iterable[bool]) -> list[str]:
        names = map(labels.name, self.rows["rule"], self.rows["nonterminal"])
        return [name + " †" * bool(is_flagged) for name, is_flagged in zip(names, are_flagged, strict=True)]

    def axis_label(self, labels: Labels, measure: str = "Probability") -> str:
        name = labels.name(self.group)
        return (
            f"{measure} among the rules of {name}" if self.rows["nonterminal"].count() else name
        ) + self.part


def outline(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return points across the central 99.8% of the draws, and a smoothed density that peaks at 1."""
    low, high = np.quantile(draws, [0.001, 0.999])
    if high - low < 1e-12:
        return np.full(_POINTS, low), np.ones(_POINTS)
    counts = np.histogram(draws, _POINTS, (low, high))[0]
    points = np.linspace(low, high, _POINTS)
    bandwidth = max(draws.std() * len(draws) ** -0.2, (high - low) / _POINTS)
    kernel = np.exp(-0.5 * ((points[:, None] - points) / bandwidth) ** 2)
    # Dividing by the kernel's mass keeps a density that is piled against 0 from sagging there.
    density = kernel @ counts / kernel.sum(axis=1)
    return points, density / density.max()


def pages(
    estimates: pd.DataFrame, nonterminal: str | None, top: int | None, row_height: float = _ROW
) -> list[list[Panel]]:
    """Divide the estimates among figures. `top` keeps only each nonterminal's most probable rules."""
    groups = [(name, group) for name, group in description.groups(estimates) if nonterminal in (None, name)]
    if nonterminal and not groups:
        fitted = listed(estimates["nonterminal"].dropna().unique()) or "none"
        raise InputError(f"The fit has no fitted nonterminal {nonterminal!r}. It has {fitted}.")
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    found: list[list[Panel]] = []
    room, most = 0, round(_ROWS_PER_FIGURE * _ROW / row_height)
    for name, group in groups:
        shown = group.head(top or MOST_PER_NONTERMINAL) if group["nonterminal"].count() else group
        first = 0
        while first < len(shown):
            # A group that needs several figures anyway begins on a nearly empty one.
            if len(shown) - first > room and (len(shown) <= most or room < most / 2):
                found.append([])
                room = most
            rows = shown.iloc[first : first + room]
            part = f" ({first + 1}–{first + len(rows)} of {len(group)})" if len(rows) < len(group) else ""
            found[-1].append(Panel(name, part, rows))
            first += len(rows)
            room -= len(rows) + _ROWS_BETWEEN
    return found


def rule_figure(canvas: Canvas, results: ShownFit, panels: Sequence[Panel]) -> Figure:
    entries: dict[str, Any] = {}
    heights = [_ROW * (len(panel.rows) + 0.5) for panel in panels]
    for axes, panel in zip(canvas.panels(heights), panels, strict=True):
        entries |= _draw_violins(axes, panel.rows, results.draws[:, panel.rows.index].T, results.generalising)
        canvas.name_rows(axes, panel.names(canvas.labels, panel.rows["flag"].notna()))
        axes.set_xlabel(panel.axis_label(canvas.labels))
        axes.set_xlim(left=0)
    return canvas.finish(entries)


def _draw_violins(axes: Axes, rows: pd.DataFrame, draws: Any, generalising: str) -> dict[str, Any]:
    """Draw a violin for each of `rows`, and return the legend's entries."""
    outlines, place = [], np.arange(len(rows))
    for row, (points, density) in enumerate(map(outline, draws)):
        sides = np.r_[row - 0.45 * density, row + 0.45 * density[::-1]]
        outlines.append(np.column_stack([np.r_[points, points[::-1]], sides]))
    look = {"facecolor": style.PALE, "edgecolor": style.MODEL, "linewidth": 0.5}
    entries: dict[str, Any] = {"posterior": shapes.add_polygons(axes, np.array(outlines), **look)}
    axes.update_datalim(np.concatenate(outlines))
    entries[f"90% {generalising}"] = shapes.add_segments(
        axes, rows["q05"], rows["q95"], place, place, color=style.INK, linewidth=0.8
    )
    entries["mean"] = axes.plot(rows["mean"], place, "o", color=style.INK, markersize=2)[0]
    entries["initial"] = axes.plot(rows["initial"], place, "|", color=style.ACCENT, markersize=6, mew=1.2)[0]
    are_probabilities = rows["nonterminal"].count() or all(map(description.is_noise, rows["rule"]))
    axes.set_xlim(*np.clip(axes.get_xlim(), 0, 1.005 if are_probabilities else np.inf))
    axes.grid(axis="x", color=style.GRID, linewidth=0.5)
    axes.set_axisbelow(True)
    return entries
