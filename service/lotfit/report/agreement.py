"""The paper's Figure 2: people's responses, binned by the model's predictions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.model.metrics import BINS, bin_of
from lotfit.query.wording import number
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit

_PERCENTILES = {"q05": 5, "q25": 25, "q50": 50, "q75": 75, "q95": 95}
_HALF_BOX = 0.022


def binned(p_yes: np.ndarray, shares: np.ndarray) -> pd.DataFrame:
    """Bin the cells by predicted P(yes), and summarise people's shares of yes in each non-empty bin.

    The columns `p` and `mean` are the points that r2_binned correlates.
    """
    asked = ~np.isnan(shares)
    p_yes, shares = p_yes[asked], shares[asked]
    bins, rows = bin_of(p_yes), []
    for place in np.unique(bins):
        inside = shares[bins == place]
        box = zip(_PERCENTILES, np.percentile(inside, list(_PERCENTILES.values())), strict=True)
        means = {"p": p_yes[bins == place].mean(), "mean": inside.mean()}
        rows.append({"centre": (place + 0.5) / BINS, "cells": len(inside), **means, **dict(box)})
    return pd.DataFrame(rows)


def agreement_figure(canvas: Canvas, results: ShownFit) -> Figure:
    stages = {"initial": "Initial weights", "map": "MAP weights"}
    for axes, (stage, title) in zip(
        canvas.tiles(2, min(2.8, 0.65 * canvas.width)), stages.items(), strict=True
    ):
        _draw_boxes(
            axes, binned(results.compared(results.grids[f"p_{stage}"]), results.compared(results.shares))
        )
        score = results.scores.loc[stage]
        ceiling = "" if results.are_ratings else f", ceiling {number(score.noise_ceiling)}"
        scores = f"R² of cells {number(score.r2_cells)}{ceiling}; of bins {number(score.r2_binned)}"
        axes.set_title(f"{canvas.labels.text(title)}\n{scores}", loc="left")
        axes.set(xlabel=f"Model's P({results.choice})", ylabel=f"People's {results.measure}")
    return canvas.finish()


def _draw_boxes(axes: Axes, bins: pd.DataFrame) -> None:
    centre = bins["centre"]
    left, right = centre - _HALF_BOX, centre + _HALF_BOX
    axes.plot([0, 1], [0, 1], color=style.PEOPLE, linestyle="--", zorder=0)
    shapes.add_segments(axes, centre, centre, bins["q05"], bins["q95"], color=style.MODEL, zorder=1)
    for end in ("q05", "q95"):
        shapes.add_segments(axes, centre - 0.01, centre + 0.01, bins[end], bins[end], color=style.MODEL)
    box = {"facecolor": style.PALE, "edgecolor": style.MODEL, "linewidth": 0.7, "zorder": 1.5}
    shapes.add_rectangles(axes, left, right, bins["q25"], bins["q75"], **box)
    shapes.add_segments(axes, left, right, bins["q50"], bins["q50"], color=style.INK, linewidth=1.4)
    axes.plot(
        bins["p"], bins["mean"], "D", color=style.ACCENT, mec=style.INK, mew=0.4, markersize=4, label="means"
    )
    for at, cells in zip(centre, bins["cells"], strict=True):
        axes.text(at, 1.04, str(cells), ha="center", fontsize=5.5, color="#555555")
    ticks = np.linspace(0, 1, 6)
    axes.set(xticks=ticks, yticks=ticks, xlim=(0, 1), ylim=(-0.02, 1.09))
