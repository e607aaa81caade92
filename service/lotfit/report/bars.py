"""Bar charts of people's responses and the model's P(yes) for every target, one example set to a panel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lotfit.model.trials import Stimulus, negatives, positives
from lotfit.query.results import ChosenStimuli
from lotfit.report import canvas
from lotfit.report.shown import ShownFit
from lotfit.report.wording import braced, number

SETS_PER_FIGURE = 8

_EXTREMES = 2
_HEIGHT, _GAP = 0.7, 0.45


class Profile(NamedTuple):
    """One example set's P(yes) and people's share of yes, by target. `shares` is NaN if nobody was asked."""

    title: str
    examples: Stimulus
    p_yes: np.ndarray
    shares: np.ndarray


def extreme_profiles(results: ShownFit) -> list[Profile]:
    """Return the profiles of the example sets with the lowest and highest RMSE, none of them twice."""
    order = np.argsort(_errors(results), kind="stable").tolist()
    count = min(_EXTREMES, len(order) // 2)
    if not count:
        return [_profile(results, 0, "The only set")]
    return [
        *(_profile(results, row, "Best") for row in order[:count]),
        *(_profile(results, row, "Worst") for row in order[::-1][:count]),
    ]


def chosen_profiles(results: ShownFit, examples: Stimulus, chosen: ChosenStimuli) -> list[Profile]:
    """Return the profiles for an example set that the user asked for.

    Participants see the examples in an order, so a set shown in this exact order is preferred. Failing that,
    every other order in the data is drawn, and failing that, the model's prediction alone.
    """
    sets, canonical = results.stimuli, results.fit.model.evidence.canonical
    rows = [row for row, shown in enumerate(sets) if shown == examples] or [
        row for row, shown in enumerate(sets) if canonical(shown) == canonical(examples)
    ]
    if rows:
        return [_profile(results, row, "Chosen") for row in rows]
    p_yes = chosen.p_yes[examples]
    title = f"Chosen: {canvas.shortened(braced(examples), 60)}, which is not in the fitted data"
    return [Profile(title, examples, p_yes, np.full(len(p_yes), np.nan))]


def profile_figure(profiles: Sequence[Profile], are_ratings: bool = False) -> Figure:
    figure, entries = canvas.new_figure(0.5 + len(profiles) * (_HEIGHT + _GAP)), {}
    for row, profile in enumerate(profiles):
        x, y = "Target" if row == len(profiles) - 1 else "", "Rating" if are_ratings else "P(yes)"
        top = 0.45 + row * (_HEIGHT + _GAP)
        axes = canvas.add_panel(figure, 0.65, top, canvas.WIDTH - 0.8, _HEIGHT, x=x, y=y)
        axes.set_title(profile.title)
        targets, asked = np.arange(1, len(profile.p_yes) + 1), ~np.isnan(profile.shares)
        if asked.any():
            entries["people"] = add_bars(axes, targets[asked], profile.shares[asked], 0.9, canvas.PEOPLE)
        entries["model at its MAP"] = add_bars(axes, targets, profile.p_yes, 0.36, canvas.MODEL)
        if asked.any() and not asked.all():
            marks: dict[str, Any] = {"color": canvas.INK, "markersize": 2.5, "markeredgewidth": 0.5}
            entries["not asked"] = axes.plot(targets[~asked], np.full((~asked).sum(), -0.07), "x", **marks)[0]
        entries |= frame_domain(axes, profile.examples, len(targets))
    canvas.add_legend(figure, entries)
    return figure


def add_bars(axes: Axes, targets: np.ndarray, heights: np.ndarray, width: float, colour: str) -> Any:
    return canvas.add_rectangles(axes, targets - width / 2, targets + width / 2, 0, heights, facecolor=colour)


def frame_domain(axes: Axes, examples: Stimulus, domain: int) -> dict[str, Any]:
    """Set the axes to the domain and to probabilities, and return the legend's entries for the examples."""
    axes.set(xlim=(0.3, domain + 0.7), ylim=(-0.14, 1.12), yticks=[0, 1])
    axes.xaxis.set_major_locator(MaxNLocator(11, steps=[1, 2, 5, 10], integer=True))
    axes.spines["left"].set_bounds(0, 1)
    kinds = [
        ("example", positives(examples), "v", canvas.ACCENT),
        ("negative example", negatives(examples), "X", canvas.INK),
    ]
    return {
        name: axes.plot(numbers, [1.06] * len(numbers), mark, color=colour, markersize=4.5, mew=0)[0]
        for name, numbers, mark, colour in kinds
        if numbers
    }


def _errors(results: ShownFit) -> np.ndarray:
    return np.sqrt(np.nanmean((results.grids["p_map"] - results.shares) ** 2, axis=1))


def _profile(results: ShownFit, row: int, reason: str) -> Profile:
    examples, responses = results.stimuli[row], results.grids["total"][row].sum()
    title = (
        f"{reason}: {canvas.shortened(braced(examples), 50)}, "
        f"RMSE {number(_errors(results)[row])}, {number(responses, 0)} responses"
    )
    return Profile(title, examples, results.grids["p_map"][row], results.shares[row])
