"""People's and the model's share of each choice, side by side, with a row for each input of each trial."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.model.values import spaced_values
from lotfit.query.wording import shortened
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.text import natural_key

ROW_HEIGHT = 0.24
MOST_PAGES = 30
_ROWS = 24
_MOST_CHOICES = 30
_OTHERS = "others"


def pages(predictions: pd.DataFrame) -> list[pd.DataFrame]:
    """Divide the rows of the view `response_predictions`. Sequences with the most responses come first."""
    sequences = sorted(
        predictions.groupby("sequence"), key=lambda pair: (-pair[1]["count"].sum(), natural_key(str(pair[0])))
    )
    found = []
    for _, rows in sequences[:MOST_PAGES]:
        cell = rows.groupby(["trial", "position"]).ngroup()
        parts = cell.max() // _ROWS + 1
        found += [page for _, page in rows.groupby(cell * parts // (cell.max() + 1))]
    return found[:MOST_PAGES]


def choice_figure(canvas: Canvas, page: pd.DataFrame) -> Figure:
    (axes,) = canvas.panels([ROW_HEIGHT * page.groupby(["trial", "position"]).ngroups])
    title = f"Sequence {shortened(canvas.labels.text(page['sequence'].iloc[0]), 50)}. "
    entries = draw_choices(canvas, axes, page.assign(share=page["count"] / page["total"]), title)
    return canvas.finish(entries, note="A bar that fills its row is a share of 1.")


def draw_choices(canvas: Canvas, axes: Axes, rows: pd.DataFrame, title: str = "") -> dict[str, Any]:
    """`rows` has each choice of each cell, with the model's `probability` and any `share` of people."""
    cells = rows.drop_duplicates(["trial", "position"])
    names = rows["choice"].unique().tolist()
    grids = {
        column: rows[column].to_numpy(float).reshape(len(cells), -1)
        for column in ("share", "probability")
        if column in rows
    }
    if len(names) > _MOST_CHOICES:
        weight = sum(grid.sum(axis=0) for grid in grids.values())
        kept = np.sort(np.argsort(-weight, kind="stable")[: _MOST_CHOICES - 1])
        names = [*np.take(names, kept), _OTHERS]
        grids = {
            column: np.column_stack([grid[:, kept], 1 - grid[:, kept].sum(axis=1)])
            for column, grid in grids.items()
        }
    row, choice = np.indices((len(cells), len(names))).reshape(2, -1)
    floor = row + 0.45
    entries: dict[str, Any] = {}
    bars = {
        "share": ("people", style.ACCENT, -0.4),
        "probability": ("model", style.MODEL, 0.0 if "share" in grids else -0.2),
    }
    for column, grid in grids.items():
        name, colour, left = bars[column]
        entries[name] = shapes.add_rectangles(
            axes, choice + left, choice + left + 0.4, floor, floor - 0.9 * grid.ravel(), facecolor=colour
        )
    axes.hlines(np.unique(floor), -0.6, len(names) - 0.4, color=style.GRID, linewidth=0.5, zorder=0)
    if labelled := [(names.index(label), at) for at, label in enumerate(cells["label"]) if label in names]:
        entries["label, shown afterwards"] = axes.plot(
            *np.transpose(labelled), "x", color=style.INK, markersize=3.5
        )[0]
    canvas.name_rows(
        axes, [f"trial {cell.trial}: {spaced_values(cell.input)}" for cell in cells.itertuples()]
    )
    is_crowded = len(names) * max(map(len, names)) > 9 * canvas.width
    axes.set_xticks(
        range(len(names)), [shortened(name, 20) for name in names], parse_math=False, rotation=90 * is_crowded
    )
    axes.set(xlim=(-0.6, len(names) - 0.4), xlabel="Choice")
    inputs = shortened(", ".join(cells["input"].iloc[0]), 60)
    axes.set_title(f"{title}Each row gives {inputs}", loc="left")
    return entries
