"""Figures and tables of how people differ."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.model.parameters import PARAMETERS, RATING_SD, Beta
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas

MOST_COMPARED = 20
MOST_HELD = 15

_UNBOUNDED = [
    parameter.name for parameter in (*PARAMETERS, RATING_SD) if not isinstance(parameter.prior, Beta)
]


def participant_figure(canvas: Canvas, participants: pd.DataFrame) -> Figure:
    return (_memberships if "class" in participants else _own_estimates)(canvas, participants)


def class_figure(canvas: Canvas, population: pd.DataFrame, generalising: str) -> Figure:
    """Draw the shares, and the estimates in which the classes lie furthest apart."""
    population = population[population["term"].isna()] if "term" in population else population
    means = population.groupby("parameter", sort=False)["mean"]
    gaps = (means.max() - means.min()).sort_values(ascending=False, kind="stable").drop("share")
    # What is not a probability has a scale of its own.
    groups = [["share", *gaps.drop(_UNBOUNDED, errors="ignore").index[:MOST_COMPARED]]]
    groups += [[name] for name in gaps.index if name in _UNBOUNDED]
    classes, entries = population["class"].max(), {}
    panels = canvas.panels([(0.1 + 0.06 * classes) * len(names) for names in groups])
    for axes, names in zip(panels, groups, strict=True):
        for at in range(classes):
            own = population[population["class"] == at + 1].set_index("parameter").loc[names]
            rows, colour = (
                np.arange(len(names)) + 0.6 * ((at + 0.5) / classes - 0.5),
                style.shade(at, classes),
            )
            shapes.add_segments(axes, own["q05"], own["q95"], rows, rows, color=colour)
            entries[f"class {at + 1}"] = axes.plot(own["mean"], rows, style.MARKERS[at], color=colour, ms=3)[
                0
            ]
        canvas.name_rows(axes, list(map(canvas.labels.parameter, names)))
        axes.set_xlim(left=0)
        axes.grid(axis="x", color=style.GRID, linewidth=0.5)
    panels[0].set_xlabel("Probability")
    return canvas.finish(entries, note=f"Lines are 90% intervals {generalising}.")


def most_held(held: pd.DataFrame) -> pd.DataFrame:
    """Count how often each hypothesis was the most probable for one person's answers to one set."""
    counts = held.groupby("hypothesis").agg(
        expression=("expression", "first"),
        times=("participant", "size"),
        participants=("participant", "nunique"),
        probability=("probability", "mean"),
    )
    return counts.assign(share=counts["times"] / len(held)).nlargest(MOST_HELD, "times")


def _own_estimates(canvas: Canvas, participants: pd.DataFrame) -> Figure:
    groups = participants.groupby("parameter", sort=False)
    for axes, (parameter, own) in zip(canvas.tiles(groups.ngroups, 1.1), groups, strict=True):
        ranked, ranks = own.sort_values("mean", kind="stable"), np.arange(1, len(own) + 1)
        shapes.add_segments(axes, ranks, ranks, ranked["q05"], ranked["q95"], color=style.PALE)
        axes.plot(ranks, ranked["mean"], "o", color=style.MODEL, markersize=1.8)
        axes.set_title(canvas.labels.parameter(str(parameter)), loc="left")
        axes.set(
            xlabel="Participants, in order of their means", ylim=(0, None if parameter in _UNBOUNDED else 1)
        )
        axes.locator_params(axis="x", integer=True)
    return canvas.finish()


def _memberships(canvas: Canvas, participants: pd.DataFrame) -> Figure:
    chances = participants.pivot_table("probability", "participant", "class").to_numpy()
    chances = chances[np.lexsort([-chances.max(axis=1), chances.argmax(axis=1)])]
    (axes,), entries, (people, classes) = canvas.panels([1.5]), {}, chances.shape
    edges, tops = np.arange(people + 1) + 0.5, chances.cumsum(axis=1)
    for at in range(classes):
        entries[f"class {at + 1}"] = shapes.add_rectangles(
            axes,
            edges[:-1],
            edges[1:],
            tops[:, at] - chances[:, at],
            tops[:, at],
            facecolor=style.shade(at, classes),
        )
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1))
    axes.set(xlabel="Participants, in order of their most probable class", ylabel="Probability")
    axes.locator_params(axis="x", integer=True)
    return canvas.finish(entries)
