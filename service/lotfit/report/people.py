"""Figures and tables of how people differ."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from lotfit.model.parameters import PARAMETERS, RATING_SD, Beta
from lotfit.report import canvas

MOST_COMPARED = 20
MOST_HELD = 15

_UNBOUNDED = [each.name for each in (*PARAMETERS, RATING_SD) if not isinstance(each.prior, Beta)]
_GAP = 0.55


def participant_figure(participants: pd.DataFrame) -> Figure:
    return _memberships(participants) if "class" in participants else _own_estimates(participants)


def class_figure(population: pd.DataFrame) -> Figure:
    """Draw the shares, and the estimates in which the classes lie furthest apart."""
    means = population.groupby("parameter", sort=False)["mean"]
    gaps = (means.max() - means.min()).sort_values(ascending=False, kind="stable").drop("share")
    # What is not a probability has a scale of its own.
    panels = [["share", *gaps.drop(_UNBOUNDED, errors="ignore").index[:MOST_COMPARED]]]
    panels += [[name] for name in gaps.index if name in _UNBOUNDED]
    classes = population["class"].max()
    row_height, entries = 0.1 + 0.06 * classes, {}
    left = canvas.label_margin([canvas.shortened(name) for names in panels for name in names])
    figure, top = canvas.new_figure(0.3 + sum(row_height * len(names) + _GAP for names in panels)), 0.3
    for names in panels:
        height, title = row_height * len(names), "Probability" if names is panels[0] else ""
        axes = canvas.add_panel(figure, left, top, canvas.WIDTH - left - 0.2, height, x=title)
        for number in range(1, classes + 1):
            own = population[population["class"] == number].set_index("parameter").loc[names]
            rows, colour = np.arange(len(names)) + 0.6 * ((number - 0.5) / classes - 0.5), _colour(number)
            canvas.add_segments(axes, own["q05"], own["q95"], rows, rows, color=colour)
            entries[_short(number, classes)] = axes.plot(own["mean"], rows, "o", color=colour, ms=3)[0]
        canvas.label_rows(axes, list(map(canvas.shortened, names)))
        axes.set_xlim(left=0)
        axes.grid(axis="x", color="#e8e8e8", linewidth=0.5)
        top += height + _GAP
    canvas.add_legend(figure, entries)
    return figure


def most_held(held: pd.DataFrame) -> pd.DataFrame:
    """Count how often each hypothesis was the most probable for one person's answers to one set."""
    counts = held.groupby("hypothesis").agg(
        expression=("expression", "first"),
        times=("participant", "size"),
        participants=("participant", "nunique"),
        probability=("probability", "mean"),
    )
    return counts.assign(share=counts["times"] / len(held)).nlargest(MOST_HELD, "times")


def _own_estimates(participants: pd.DataFrame) -> Figure:
    groups = participants.groupby("parameter", sort=False)
    figure = canvas.new_figure(0.1 + 1.8 * ((groups.ngroups + 1) // 2))
    for place, (parameter, own) in enumerate(groups):
        (row, column), ranked = divmod(place, 2), own.sort_values("mean", kind="stable")
        axes = canvas.add_panel(
            figure,
            0.65 + 3.55 * column,
            0.28 + 1.8 * row,
            2.8,
            1.1,
            x="Participants, in order of their means",
        )
        ranks = np.arange(1, len(own) + 1)
        canvas.add_segments(axes, ranks, ranks, ranked["q05"], ranked["q95"], color=canvas.PALE)
        axes.plot(ranks, ranked["mean"], "o", color=canvas.MODEL, markersize=1.8)
        axes.set(title=canvas.shortened(str(parameter)), ylim=(0, None if parameter in _UNBOUNDED else 1))
        axes.locator_params(axis="x", integer=True)
    return figure


def _memberships(participants: pd.DataFrame) -> Figure:
    chances = participants.pivot_table("probability", "participant", "class").to_numpy()
    chances = chances[np.lexsort([-chances.max(axis=1), chances.argmax(axis=1)])]
    figure, entries, (people, classes) = canvas.new_figure(2.3), {}, chances.shape
    title = "Participants, in order of their most probable class"
    axes = canvas.add_panel(figure, 0.65, 0.3, canvas.WIDTH - 0.85, 1.5, x=title, y="Probability")
    edges, tops = np.arange(people + 1) + 0.5, chances.cumsum(axis=1)
    for at in range(classes):
        entries[_short(at + 1, classes)] = canvas.add_rectangles(
            axes, edges[:-1], edges[1:], tops[:, at] - chances[:, at], tops[:, at], facecolor=_colour(at + 1)
        )
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1))
    axes.locator_params(axis="x", integer=True)
    canvas.add_legend(figure, entries)
    return figure


def _colour(number: int) -> tuple[float, ...]:
    return colormaps["tab10"](number - 1)


def _short(number: int, classes: int) -> str:
    """A legend has one row, which cannot hold the word many times."""
    return f"class {number}" if number == 1 or classes <= 6 else str(number)
