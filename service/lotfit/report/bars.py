"""Bar charts of people's responses and the model's P(yes) for every target, one example set to a panel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lotfit.model.example_sets import Domain
from lotfit.model.stimuli import ExampleSet
from lotfit.query.results import ChosenStimuli
from lotfit.query.wording import braced, number, shortened
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit

_SETS_PER_FIGURE = 8
_EXTREMES = 2
_HEIGHT = 0.7
_MOST_NAMED = 70


class Profile(NamedTuple):
    """One example set's P(yes) and people's share of yes, by target. `shares` is NaN if nobody was asked."""

    title: str
    examples: ExampleSet
    p_yes: np.ndarray
    shares: np.ndarray


def extreme_profiles(results: ShownFit) -> list[Profile]:
    """Return the profiles of the example sets that surely have the lowest and highest RMSE, none twice."""
    count = min(_EXTREMES, len(results.stimuli) // 2)
    if not count:
        return [_profile(results, 0, "The only set")]
    errors = _errors(results)
    # Two standard errors of a share are at most this, even if each person's answers all go together.
    doubt = 1 / np.sqrt(_people(results))
    best = np.argsort(errors + doubt, kind="stable")[:count].tolist()
    worst = [row for row in np.argsort(doubt - errors, kind="stable").tolist() if row not in best][:count]
    return [
        *(_profile(results, row, "Best") for row in best),
        *(_profile(results, row, "Worst") for row in worst),
    ]


def chosen_profiles(results: ShownFit, examples: ExampleSet, chosen: ChosenStimuli) -> list[Profile]:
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
    written = braced(examples, results.fit.model.universe.vocabulary)
    title = f"Chosen: {shortened(written, 60)}, which is not in the fitted data"
    return [Profile(title, examples, p_yes, np.full(len(p_yes), np.nan))]


def pages(results: ShownFit, chosen: ChosenStimuli) -> list[list[Profile]]:
    profiles = [profile for shown in chosen.possible for profile in chosen_profiles(results, shown, chosen)]
    if chosen.with_extremes:
        profiles += extreme_profiles(results)
    return [profiles[at : at + _SETS_PER_FIGURE] for at in range(0, len(profiles), _SETS_PER_FIGURE)]


def profile_figure(
    canvas: Canvas, profiles: Sequence[Profile], are_ratings: bool = False, domain: Domain = 0
) -> Figure:
    panels, entries = canvas.panels([_HEIGHT] * len(profiles)), {}
    for axes, profile in zip(panels, profiles, strict=True):
        axes.set_title(profile.title, loc="left")
        axes.set_ylabel("Rating" if are_ratings else "P(yes)")
        targets, asked = np.arange(1, len(profile.p_yes) + 1), ~np.isnan(profile.shares)
        if asked.any():
            entries["people"] = add_bars(axes, targets[asked], profile.shares[asked], 0.9, style.PEOPLE)
        entries["model at its MAP"] = add_bars(axes, targets, profile.p_yes, 0.36, style.MODEL)
        if asked.any() and not asked.all():
            marks: dict[str, Any] = {"color": style.INK, "markersize": 2.5, "markeredgewidth": 0.5}
            entries["not asked"] = axes.plot(targets[~asked], np.full((~asked).sum(), -0.07), "x", **marks)[0]
        entries |= frame_domain(axes, profile.examples, len(targets))
        name_targets(axes, domain, is_shown=axes is panels[-1])
    panels[-1].set_xlabel("Target")
    return canvas.finish(entries)


def add_bars(axes: Axes, targets: np.ndarray, heights: np.ndarray, width: float, colour: str) -> Any:
    return shapes.add_rectangles(axes, targets - width / 2, targets + width / 2, 0, heights, facecolor=colour)


def frame_domain(
    axes: Axes, examples: ExampleSet, domain: int, names: Sequence[str] = ("example", "negative example")
) -> dict[str, Any]:
    """Set the axes to the domain and to probabilities, and return the legend's entries for the examples."""
    axes.set(xlim=(0.3, domain + 0.7), ylim=(-0.14, 1.12), yticks=[0, 1])
    axes.xaxis.set_major_locator(MaxNLocator(11, steps=[1, 2, 5, 10], integer=True))
    axes.spines["left"].set_bounds(0, 1)
    kinds = [
        (names[0], examples.examples, "v", style.ACCENT),
        (names[1], examples.negatives, "X", style.INK),
    ]
    return {
        name: axes.plot(numbers, [1.06] * len(numbers), mark, color=colour, markersize=4.5, mew=0)[0]
        for name, numbers, mark, colour in kinds
        if numbers
    }


def name_targets(axes: Axes, domain: Domain, is_shown: bool = True) -> None:
    """Put the names of things in place of their numbers, if there is room."""
    if not isinstance(domain, int) and len(domain) <= _MOST_NAMED:
        names = [shortened(name, 16) * is_shown for name in domain]
        axes.set_xticks(range(1, len(domain) + 1), names, rotation=90, fontsize=6.5, parse_math=False)


def _people(results: ShownFit) -> np.ndarray:
    """Count those who saw each set. Without ids, it is the most who were asked about one target."""
    data = results.fit.data()
    if not data.table.participants:
        return results.grids["total"].max(axis=1)
    counts = data.table.rows[data.selection.kept].groupby("stimulus")["participant"].nunique()
    by_set = dict(zip((data.table.stimuli[at] for at in counts.index), counts, strict=True))
    return np.array([by_set[shown] for shown in results.stimuli])


def _errors(results: ShownFit) -> np.ndarray:
    return np.sqrt(np.nanmean((results.grids["p_map"] - results.shares) ** 2, axis=1))


def _profile(results: ShownFit, row: int, reason: str) -> Profile:
    examples, responses = results.stimuli[row], results.grids["total"][row].sum()
    title = (
        f"{reason}: {shortened(braced(examples, results.fit.model.universe.vocabulary), 50)}, "
        f"RMSE {number(_errors(results)[row])}, {number(responses, 0)} responses"
    )
    return Profile(title, examples, results.grids["p_map"][row], results.shares[row])
