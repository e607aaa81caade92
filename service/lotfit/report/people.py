"""Figures and tables of how people differ."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.model.parameters import PARAMETERS, RATING_SD, Beta, Label
from lotfit.query.side_by_side import without_mirrors
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.intervals import Panel, interval_figure

MOST_COMPARED = 20
MOST_HELD = 15

_UNBOUNDED = [
    parameter.name for parameter in (*PARAMETERS, RATING_SD) if not isinstance(parameter.prior, Beta)
]


def participant_figure(canvas: Canvas, participants: pd.DataFrame, groups: pd.Series | None = None) -> Figure:
    """`groups` is categorical, and has each participant's by their id."""
    named = {"": participants}
    if groups is not None:
        group = participants["participant"].map(groups)
        named = {
            canvas.labels.group(groups.name, name): participants[group == name]
            for name in groups.cat.categories
        }
    return (_memberships if "class" in participants else _own_estimates)(canvas, participants, named)


def class_figure(canvas: Canvas, population: pd.DataFrame, generalising: str) -> Figure:
    """Draw the shares, and the estimates in which the classes lie furthest apart."""
    population = population[population["term"].isna()] if "term" in population else population
    means = population.groupby("parameter", sort=False)["mean"]
    gaps = (means.max() - means.min()).sort_values(ascending=False, kind="stable").drop("share")
    # What is not a probability has a scale of its own.
    groups = [["share", *gaps.drop(_UNBOUNDED, errors="ignore").index[:MOST_COMPARED]]]
    groups += [[name] for name in gaps.index if name in _UNBOUNDED]
    classes = [own.set_index("parameter") for _, own in population.groupby("class")]
    panels = [
        Panel(
            "Probability" * (names is groups[0]),
            list(map(canvas.labels.parameter, names)),
            [own.loc[names, ["mean", "q05", "q95"]] for own in classes],
        )
        for names in groups
    ]
    legend = [f"class {at + 1}" for at in range(len(classes))]
    return interval_figure(canvas, panels, legend, f"Lines are 90% intervals {generalising}.")


def most_held(held: pd.DataFrame) -> pd.DataFrame:
    """Count how often each hypothesis was the most probable for one person's answers to one set."""
    counts = held.groupby("hypothesis").agg(
        expression=("expression", "first"),
        times=("participant", "size"),
        participants=("participant", "nunique"),
        probability=("probability", "mean"),
    )
    return counts.assign(share=counts["times"] / len(held)).nlargest(MOST_HELD, "times")


def _own_estimates(canvas: Canvas, participants: pd.DataFrame, groups: dict[str, pd.DataFrame]) -> Figure:
    parts = participants["parameter"].drop_duplicates().str.rpartition(".")
    shown = without_mirrors(Label(nonterminal or None, name) for nonterminal, _, name in parts.to_numpy())
    panels = canvas.tiles(len(shown), 1.3) if shown[1:] else canvas.panels([1.6])
    entries = {}
    for axes, parameter in zip(panels, shown, strict=True):
        rank = participants.loc[participants["parameter"] == parameter, "mean"].rank(method="first")
        for at, (name, group) in enumerate(groups.items()):
            own = group[group["parameter"] == parameter].sort_values("mean", kind="stable")
            ranks, colour = rank[own.index], style.shade(at, len(groups))
            shapes.add_segments(
                axes, ranks, ranks, own["q05"], own["q95"], color=colour, alpha=0.35, zorder=1
            )
            (entries[name],) = axes.plot(
                ranks, own["mean"], style.MARKERS[at], color=colour, ms=2.2, clip_on=False
            )
        axes.set(xlabel="Participants, in order of their means", ylabel=canvas.labels.parameter(parameter))
        axes.set(ylim=(0, None) if parameter in _UNBOUNDED else (-0.03, 1.03))
        axes.locator_params(axis="x", integer=True)
    entries.pop("", None)
    return canvas.finish(entries, note="Each participant's posterior mean, with its 90% interval.")


def _memberships(canvas: Canvas, participants: pd.DataFrame, groups: dict[str, pd.DataFrame]) -> Figure:
    panels, entries = canvas.panels([1.5 if len(groups) == 1 else 0.8] * len(groups)), {}
    for axes, (name, group) in zip(panels, groups.items(), strict=True):
        chances = group.pivot_table("probability", "participant", "class").to_numpy()
        chances = chances[np.lexsort([-chances.max(axis=1), chances.argmax(axis=1)])]
        people, classes = chances.shape
        edges, tops = np.arange(people + 1) + 0.5, chances.cumsum(axis=1)
        for at in range(classes):
            bottoms, colour = tops[:, at] - chances[:, at], style.shade(at, classes)
            entries[f"class {at + 1}"] = shapes.add_rectangles(
                axes, edges[:-1], edges[1:], bottoms, tops[:, at], facecolor=colour
            )
        axes.set_title(name, loc="left")
        axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1), ylabel="Probability")
        axes.locator_params(axis="x", integer=True)
    panels[-1].set_xlabel("Participants, in order of their most probable class")
    return canvas.finish(entries)
