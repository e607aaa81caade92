"""People's responses against the model's predictions: item by item, or binned as in the paper's Figure 2."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.model.metrics import BINS, bin_of
from lotfit.model.values import spaced_values
from lotfit.query.wording import braced_sets, number
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.intervals import Panel, draw_panel
from lotfit.report.shown import ShownFit

MOST_NAMED = 32
MOST_POINTS = 200

_STAGES = {"initial": "Initial weights", "map": "MAP weights"}
_Z_90 = 1.645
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
    """Few cells are named, more are points, and many are binned."""
    shares = results.compared(results.shares).ravel()
    asked = ~np.isnan(shares)
    height = min(2.8, 0.65 * canvas.width)
    if asked.sum() <= MOST_NAMED:
        return _item_figure(canvas, results, shares, height)
    is_binned = asked.sum() > MOST_POINTS
    for axes, stage in zip(canvas.tiles(2, height), _STAGES, strict=True):
        entries = _draw_stage(canvas, axes, results, shares, stage, is_binned)
    note = "Cells are in ten bins of the prediction, with their number above." if is_binned else ""
    return canvas.finish(entries, note=note)


def _item_figure(canvas: Canvas, results: ShownFit, shares: np.ndarray, height: float) -> Figure:
    items = _items(results, ~np.isnan(shares))
    items = items._replace(names=list(map(canvas.labels.text, items.names)))
    if canvas.is_narrow:
        named, points = canvas.panels([items.height, height])
    else:
        named, points = canvas.panels([max(items.height, height)], columns=2)
    people, model = draw_panel(canvas, named, items, [style.ACCENT, style.MODEL])
    named.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1])
    _draw_stage(canvas, points, results, shares, "map", is_binned=False)
    binomial = "" if results.are_ratings else ", and binomial ones for people"
    note = f"Lines are the model's 90% intervals{binomial}."
    return canvas.finish({"people": people, "model at its MAP": model}, note=note)


def _draw_stage(
    canvas: Canvas, axes: Axes, results: ShownFit, shares: np.ndarray, stage: str, is_binned: bool
) -> dict[str, Any]:
    """Set people against the predictions of the initial or the MAP weights. Return the legend's entries."""
    predicted = results.compared(results.grids[f"p_{stage}"]).ravel()
    score = results.scores.loc[stage]
    scores = f"R² of cells {number(score.r2_cells)}"
    scores += "" if results.are_ratings else f", ceiling {number(score.noise_ceiling)}"
    axes.plot([0, 1], [0, 1], color=style.PEOPLE, linestyle="--", zorder=0)
    entries = {}
    if is_binned:
        entries = _draw_boxes(axes, binned(predicted, shares))
        scores += f"; of bins {number(score.r2_binned)}"
    else:
        axes.plot(predicted, shares, "o", color=style.INK, markersize=2.8, alpha=0.6, mew=0, clip_on=False)
        axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set_title(f"{canvas.labels.text(_STAGES[stage])}\n{scores}", loc="left")
    axes.set(xlabel=f"Model's P({results.choice})", ylabel=f"People's {results.measure}")
    axes.set(xticks=np.linspace(0, 1, 6), yticks=np.linspace(0, 1, 6))
    return entries


def _items(results: ShownFit, asked: np.ndarray) -> Panel:
    """`asked` marks the cells and choices to draw, among those that are compared."""
    universe = results.fit.model.universe
    grids = {"share": results.shares, **results.grids}
    grids["place"] = np.arange(results.shares.size).reshape(results.shares.shape)
    rows = pd.DataFrame({name: results.compared(grid).ravel()[asked] for name, grid in grids.items()})
    shape = len(results.stimuli), universe.targets, universe.choices.bits
    stimulus, target, choice = np.unravel_index(rows["place"].to_numpy(), shape)
    names = _cell_names(universe.cell_columns(results.stimuli, stimulus, target + 1))
    if len(universe.choices) > 2:
        names = [f"{name} → {universe.choices.names[at]}" for name, at in zip(names, choice, strict=True)]
    low, high = (rows["share"],) * 2 if results.are_ratings else _wilson(rows["share"], rows["total"])
    people = pd.concat([rows["share"], low, high], axis=1)
    return Panel(
        results.measure[0].upper() + results.measure[1:], names, [people, rows[["p_map", "p_q05", "p_q95"]]]
    )


def _cell_names(cells: pd.DataFrame) -> list[str]:
    """Name each cell by its input or target, after as much else as it takes to tell them apart."""
    if "examples" in cells:
        return [
            f"{shown}: {target}" for shown, target in zip(braced_sets(cells), cells["target"], strict=True)
        ]
    where = ["sequence", "trial", "position"]
    names = cells.drop(columns=[*where, "label"]).iloc[:, 0].map(spaced_values)
    if cells["sequence"].nunique() > 1:
        names = cells["sequence"] + ": " + names
    is_repeated = cells[where].groupby(names)["trial"].transform("nunique") > 1
    return names.where(~is_repeated, names + ", trial " + cells["trial"].astype(str)).tolist()


def _wilson(share: pd.Series, total: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Wilson's 90% interval, which stays within 0 and 1, and is not empty at either end."""
    weight = _Z_90**2 / total
    reach = (weight * share * (1 - share) + weight**2 / 4) ** 0.5
    return (share + weight / 2 - reach) / (1 + weight), (share + weight / 2 + reach) / (1 + weight)


def _draw_boxes(axes: Axes, bins: pd.DataFrame) -> dict[str, Any]:
    centre = bins["centre"]
    left, right = centre - _HALF_BOX, centre + _HALF_BOX
    whiskers = shapes.add_segments(
        axes, centre, centre, bins["q05"], bins["q95"], color=style.MODEL, zorder=1
    )
    for end in ("q05", "q95"):
        shapes.add_segments(axes, centre - 0.01, centre + 0.01, bins[end], bins[end], color=style.MODEL)
    look = {"facecolor": style.PALE, "edgecolor": style.MODEL, "linewidth": 0.7, "zorder": 1.5}
    boxes = shapes.add_rectangles(axes, left, right, bins["q25"], bins["q75"], **look)
    medians = shapes.add_segments(axes, left, right, bins["q50"], bins["q50"], color=style.INK, linewidth=1.4)
    (means,) = axes.plot(
        bins["p"], bins["mean"], "D", color=style.ACCENT, mec=style.INK, mew=0.4, markersize=4, label="means"
    )
    for at, cells in zip(centre, bins["cells"], strict=True):
        axes.text(at, 1.04, str(cells), ha="center", fontsize=5.5, color="#555555")
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.09))
    return {"mean": means, "median": medians, "middle 50%": boxes, "middle 90%": whiskers}
