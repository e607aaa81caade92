"""Learning curves: how often people and the model agree with the labels, as a sequence's trials go by.

Curves are made from a table with a row for each labelled response. A row has its `step` in its sequence, its
`total` of answers, and how many of them the `model` expects to be right. A fit's also says how many of
`people`'s were, and has its `participant`, `sequence` and `trial`.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED
from lotfit.query.filtered import FilteredDataset
from lotfit.query.groups import Groups
from lotfit.query.wording import shortened
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit
from lotfit.text import natural_key

_PER_FIGURE = 24
# Where each participant has their own, thousands would say little, and take an hour to draw.
MOST_SEQUENCES = 240


def labelled_responses(results: ShownFit, data: FilteredDataset) -> pd.DataFrame:
    """The rows keep their index in the dataset. `step` counts the trials of a sequence from 1."""
    universe, rows = results.fit.model.universe, data.table.rows[data.selection.kept]
    sequences, choices = universe.sequences, universe.choices
    assert sequences, "only sequences have labels"
    stimulus, target = rows["stimulus"].to_numpy(), rows["target"].to_numpy() - 1
    inputs = sequences.inputs_of(data.table.stimuli)[stimulus, target]
    label, answer, total = sequences.shown.label[inputs], rows["yes"], rows["total"]
    place = {scene: at for at, scene in enumerate(results.stimuli)}
    fitted = np.array([place.get(scene, -1) for scene in data.table.stimuli])
    chances = choices.completed(results.grids["p_map"].reshape(len(results.stimuli), -1, choices.bits))
    columns = {
        "sequence": pd.Categorical.from_codes(sequences.shown.sequence[inputs], pd.Index(sequences.names)),
        "trial": sequences.shown.trial[inputs],
        "step": sequences.step[inputs] + 1,
        "model": chances[fitted[stimulus], target, label] * total,
        "people": np.where(label, answer, total - answer) if choices.bits == 1 else (answer == label) * total,
    }
    return rows[["participant", "total"]].assign(**columns)[label != UNLABELLED]


def in_blocks(rows: pd.DataFrame, block: int | pd.Series | None) -> pd.DataFrame:
    """Put each row's block in place of its trial. A `block` is so many trials, or else an attribute."""
    if block is None:
        return rows
    if isinstance(block, pd.Series):
        if block.dtype.kind not in "iuf":
            raise InputError(f"Blocks need numbers to put them in order, but {block.name!r} holds text.")
        return rows.assign(trial=block, step=block)
    if not isinstance(block, Integral) or block < 1:
        raise InputError(f"block is {block!r}, but should be a number of trials or the name of an attribute.")
    numbers = (rows["step"] - 1) // block + 1
    return rows.assign(trial=numbers, step=numbers)


def axis_label(block: Any) -> str:
    return "Trial" if block is None else f"Block of {block} trials" if isinstance(block, Integral) else block


def curve(rows: pd.DataFrame, along: str = "step") -> pd.DataFrame:
    """Return the accuracy at each point, with people's standard `error` over participants, if it has any."""
    sums = rows.filter(["total", "model", "people"]).groupby(rows[along]).sum()
    points = sums.drop(columns="total").div(sums["total"], axis=0)
    if "participant" not in rows:
        return points
    surplus = rows["people"] - rows[along].map(points["people"]) * rows["total"]
    by_person = (surplus.groupby([rows[along], rows["participant"]]).sum() ** 2).groupby(level=0)
    people = by_person.size().where(lambda count: count > 1)
    return points.assign(error=np.sqrt(by_person.sum() * people / (people - 1)) / sums["total"])


def pages(rows: pd.DataFrame) -> list[list[tuple[str, pd.DataFrame]]]:
    """Divide the titles and rows of the mean over all sequences, if there are several, and of each one."""
    groups = sorted(rows.groupby("sequence", observed=True), key=lambda pair: natural_key(str(pair[0])))
    drawn = [("All sequences", rows.assign(trial=rows["step"]))] * (len(groups) > 1)
    drawn += [(str(name), own) for name, own in groups[:MOST_SEQUENCES]]
    return [drawn[at : at + _PER_FIGURE] for at in range(0, len(drawn), _PER_FIGURE)]


def curve_figure(
    canvas: Canvas, drawn: Sequence[tuple[str, pd.DataFrame]], chance: float, xlabel: str
) -> Figure:
    """A panel for each sequence, with people and the model together."""
    columns, entries = min(3 if canvas.is_narrow else 4, len(drawn)), {}
    panels = canvas.panels(
        [0.5 if canvas.is_narrow else 0.85] * -(-len(drawn) // columns), columns, len(drawn)
    )
    for at, (axes, (title, rows)) in enumerate(zip(panels, drawn, strict=True)):
        _frame(axes, shortened(canvas.labels.text(title), 22), chance, 3)
        points = curve(rows.drop(columns="participant"), "trial")
        entries["people"] = axes.plot(points["people"], "o-", color=style.ACCENT, ms=1.8, lw=0.6)[0]
        entries["model at its MAP"] = axes.plot(points["model"], color=style.MODEL)[0]
        axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1] if at % columns == 0 else [])
        axes.set(xlabel=xlabel * (at + columns >= len(drawn)), ylabel="Accuracy" * (at % columns == 0))
    return canvas.finish(entries)


def overlaid_figure(
    canvas: Canvas, rows: pd.DataFrame, groups: Groups | None, chance: float, xlabel: str
) -> Figure:
    """A panel for people, if there are any, and one for the model, each with a curve for every group."""
    if groups is None:
        curves = {"": curve(rows)}
    else:
        parts = rows.groupby(groups.of_row, observed=True)
        curves = {canvas.labels.group(groups.name, name): curve(own) for name, own in parts}
    titles = {"people": "People", "model": "Model at its MAP"} if "people" in rows else {"model": ""}
    panels = canvas.tiles(2, 2.0) if len(titles) == 2 else canvas.panels([2.2])
    lowest = min(chance, *(points[list(titles)].min(axis=None) for points in curves.values()))
    entries, note = {}, ""
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for at, (name, points) in enumerate(curves.items()):
            colour, size = style.shade(at, len(curves)), 3.2 if len(points) <= 40 else 1.6
            (entries[name],) = axes.plot(
                points[column], marker=style.MARKERS[at], color=colour, markersize=size
            )
            if column == "people" and points["error"].notna().any():
                ends = points["people"] - points["error"], points["people"] + points["error"]
                shapes.add_segments(axes, points.index, points.index, *ends, color=colour, linewidth=0.6)
                note = "Bars are one standard error over participants."
        _frame(axes, title, chance, 8)
        axes.set(ylim=(max(lowest - 0.1, -0.03), 1.03), xlabel=xlabel, ylabel="Accuracy")
        axes.locator_params(axis="y", nbins=7)
    entries.pop("", None)
    return canvas.finish(entries, note=note)


def _frame(axes: Axes, title: str, chance: float, ticks: int) -> None:
    axes.axhline(chance, color=style.GRID, linewidth=0.6, zorder=0)
    axes.set_title(title, loc="left")
    axes.locator_params(axis="x", nbins=ticks, integer=True)


def reigns(leaders: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each run of trials in which one hypothesis was the most probable."""
    best = leaders[
        (leaders["rank"] == 1) & leaders["sequence"].isin(leaders["sequence"].unique()[:MOST_SEQUENCES])
    ]
    key = best[["sequence", "hypothesis"]]
    return best.groupby((key != key.shift()).any(axis=1).cumsum()).agg(
        sequence=("sequence", "first"),
        first=("trial", "first"),
        last=("trial", "last"),
        expression=("expression", "first"),
        posterior=("posterior", "last"),
    )
