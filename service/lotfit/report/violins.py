"""The paper's Figure 3: the posterior of each rule probability, and λ0 across fits."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.query.description import is_noise
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit
from lotfit.text import listed

MIXTURE_RULE = "math"
MOST_PER_NONTERMINAL = 120

# A full figure fits the height of a journal's page.
_ROWS_PER_FIGURE, _ROWS_BETWEEN, _ROW = 60, 3, 0.14
_POINTS = 48


class Panel(NamedTuple):
    """Some `rows` of a `group` of estimates. `part` says which, unless they are all."""

    group: str
    part: str
    rows: pd.DataFrame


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


def pages(results: ShownFit, nonterminal: str | None = None, top: int | None = None) -> list[list[Panel]]:
    """Divide the estimates among figures. `top` keeps only each nonterminal's most probable rules."""
    groups = [(name, group) for name, group in results.groups if nonterminal in (None, name)]
    if nonterminal and not groups:
        fitted = listed(results.estimates["nonterminal"].dropna().unique()) or "none"
        raise InputError(f"The fit has no fitted nonterminal {nonterminal!r}. It has {fitted}.")
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    found: list[list[Panel]] = []
    room = 0
    for name, group in groups:
        shown = group.head(top or MOST_PER_NONTERMINAL) if group["nonterminal"].count() else group
        for first in range(0, len(shown), _ROWS_PER_FIGURE):
            rows = shown.iloc[first : first + _ROWS_PER_FIGURE]
            if len(rows) > room:
                found.append([])
                room = _ROWS_PER_FIGURE
            part = f" ({first + 1}–{first + len(rows)} of {len(group)})" if len(rows) < len(group) else ""
            found[-1].append(Panel(name, part, rows))
            room -= len(rows) + _ROWS_BETWEEN
    return found


def rule_figure(canvas: Canvas, results: ShownFit, panels: Sequence[Panel]) -> Figure:
    entries: dict[str, Any] = {}
    heights = [_ROW * (len(panel.rows) + 0.5) for panel in panels]
    for axes, (group, part, rows) in zip(canvas.panels(heights), panels, strict=True):
        entries |= _draw_violins(axes, rows, results.draws[:, rows.index].T, results.generalising)
        canvas.name_rows(axes, _flagged(map(canvas.labels.name, rows["rule"], rows["nonterminal"]), rows))
        name = canvas.labels.name(group)
        axes.set_xlabel(
            (f"Probability among the rules of {name}" if rows["nonterminal"].count() else name) + part
        )
        axes.set_xlim(left=0)
    return canvas.finish(entries)


def mixture_rows(all_results: Sequence[ShownFit]) -> pd.DataFrame:
    """Return each fit's estimate of the rule `math`, the paper's λ0, with its `fit` and its `draws`."""
    rows = []
    for results in all_results:
        found = results.estimates[results.estimates["rule"] == MIXTURE_RULE]
        for at, row in found.iterrows():
            name = results.fit.name + (f", {row.nonterminal}" if len(found) > 1 else "")
            rows.append(
                {**row, "fit": name, "draws": results.draws[:, at], "generalising": results.generalising}
            )
    return pd.DataFrame(rows)


def mixture_figure(canvas: Canvas, rows: pd.DataFrame) -> Figure:
    (axes,) = canvas.panels([0.35 * len(rows)])
    kinds = rows.groupby("generalising", sort=False)["fit"].agg(
        lambda fits: ", ".join(map(canvas.labels.text, fits))
    )
    entries = _draw_violins(axes, rows, rows["draws"], kinds.index[0] if len(kinds) == 1 else "interval")
    canvas.name_rows(axes, _flagged(map(canvas.labels.text, rows["fit"]), rows))
    axes.set_xlabel(f"λ0: the probability of {canvas.labels.name(MIXTURE_RULE)}")
    note = " ".join(f"Intervals {kind}: {fits}." for kind, fits in kinds.items())
    return canvas.finish(entries, note=note if len(kinds) > 1 else "")


def _flagged(names: Iterable[str], rows: pd.DataFrame) -> list[str]:
    return [name + " †" * flag for name, flag in zip(names, rows["flag"].notna(), strict=True)]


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
    are_probabilities = rows["nonterminal"].count() or all(map(is_noise, rows["rule"]))
    axes.set_xlim(*np.clip(axes.get_xlim(), 0, 1.005 if are_probabilities else np.inf))
    axes.grid(axis="x", color=style.GRID, linewidth=0.5)
    axes.set_axisbelow(True)
    return entries
