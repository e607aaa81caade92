"""The paper's Figure 3: the posterior of each rule probability, and λ0 across fits."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.query.description import is_noise
from lotfit.report import canvas
from lotfit.report.shown import ShownFit

MIXTURE_RULE = "math"
MOST_PER_NONTERMINAL = 120

_ROWS_PER_FIGURE = 60
_ROW, _GAP = 0.17, 0.55
_POINTS = 48

Panel = tuple[str, pd.DataFrame]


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


def rule_figures(results: ShownFit) -> Iterator[Figure]:
    for panels in _pages(results):
        labels = [_labels(rows["rule"], rows) for _, rows in panels]
        left = canvas.label_margin([label for each in labels for label in each])
        figure = canvas.new_figure(0.3 + sum(_height(rows) + _GAP for _, rows in panels))
        top = 0.3
        entries: dict[str, Any] = {}
        for (title, rows), names in zip(panels, labels, strict=True):
            axes = canvas.add_panel(figure, left, top, canvas.WIDTH - left - 0.2, _height(rows), x=title)
            entries |= _draw_violins(axes, rows, results.draws[:, rows.index].T, names)
            axes.set_xlim(left=0)
            top += _height(rows) + _GAP
        canvas.add_legend(figure, entries)
        yield figure


def mixture_figure(all_results: Sequence[ShownFit]) -> Figure | None:
    """Draw each fit's θ of the rule `math`, the paper's λ0. Return None if there are fewer than two."""
    rows, draws, names = [], [], []
    for place, results in enumerate(all_results, 1):
        found = results.estimates[results.estimates["rule"] == MIXTURE_RULE]
        for at, row in found.iterrows():
            rows.append(row)
            draws.append(results.draws[:, at])
            names.append(f"{place}. {results.fit.name}" + (f", {row.nonterminal}" if len(found) > 1 else ""))
    if len(rows) < 2:
        return None
    table, height = pd.DataFrame(rows), 0.35 * len(rows)
    labels = _labels(names, table)
    left, figure = canvas.label_margin(labels), canvas.new_figure(height + 0.85)
    title = f"λ0: θ of {MIXTURE_RULE}"
    axes = canvas.add_panel(figure, left, 0.3, canvas.WIDTH - left - 0.2, height, x=title)
    canvas.add_legend(figure, _draw_violins(axes, table, draws, labels))
    return figure


def _pages(results: ShownFit) -> list[list[Panel]]:
    pages: list[list[Panel]] = []
    room = 0
    for name, group in results.groups:
        title = f"θ among the rules of {canvas.shortened(name)}" if group["nonterminal"].count() else name
        for first in range(0, min(len(group), MOST_PER_NONTERMINAL), _ROWS_PER_FIGURE):
            rows = group.iloc[first : first + _ROWS_PER_FIGURE]
            if len(rows) > room:
                pages.append([])
                room = _ROWS_PER_FIGURE
            part = f", {first + 1} to {first + len(rows)} of {len(group)}" if len(rows) < len(group) else ""
            pages[-1].append((title + part, rows))
            room -= len(rows) + round(_GAP / _ROW)
    return pages


def _height(rows: pd.DataFrame) -> float:
    return _ROW * (len(rows) + 0.5)


def _labels(names: Any, rows: pd.DataFrame) -> list[str]:
    flagged = zip(names, rows["flag"].notna(), strict=True)
    return [canvas.shortened(name) + (" †" if flag else "") for name, flag in flagged]


def _draw_violins(axes: Axes, rows: pd.DataFrame, draws: Any, labels: list[str]) -> dict[str, Any]:
    """Draw a violin for each of `rows`, and return the legend's entries."""
    shapes, place = [], np.arange(len(rows))
    for row, (points, density) in enumerate(map(outline, draws)):
        sides = np.r_[row - 0.45 * density, row + 0.45 * density[::-1]]
        shapes.append(np.column_stack([np.r_[points, points[::-1]], sides]))
    style = {"facecolor": canvas.PALE, "edgecolor": canvas.MODEL, "linewidth": 0.5}
    entries: dict[str, Any] = {"posterior": canvas.add_polygons(axes, np.array(shapes), **style)}
    axes.update_datalim(np.concatenate(shapes))
    if rows["clustered_q05"].notna().any():
        entries["90% clustered by participant"] = canvas.add_segments(
            axes, rows["clustered_q05"], rows["clustered_q95"], place, place, color=canvas.INK, linewidth=0.8
        )
    entries["mean"] = axes.plot(rows["mean"], place, "o", color=canvas.INK, markersize=2)[0]
    entries["initial"] = axes.plot(rows["initial"], place, "|", color=canvas.ACCENT, markersize=6)[0]
    canvas.label_rows(axes, labels)
    are_probabilities = rows["nonterminal"].count() or all(map(is_noise, rows["rule"]))
    axes.set_xlim(*np.clip(axes.get_xlim(), 0, 1.005 if are_probabilities else np.inf))
    axes.grid(axis="x", color="#e8e8e8", linewidth=0.5)
    axes.set_axisbelow(True)
    return entries
