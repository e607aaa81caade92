"""Learning curves: how often people and the model agree with the labels, as a sequence's trials go by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.model.choices import UNLABELLED
from lotfit.model.sequences import Sequences
from lotfit.query.wording import shortened
from lotfit.report import style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit
from lotfit.text import natural_key

_PER_FIGURE = 24
# Where each participant has their own, thousands would say little, and take an hour to draw.
MOST_SEQUENCES = 240


class Curve(NamedTuple):
    """Each trial's share of responses that agree with its labels, and the share that the model expects."""

    title: str
    trials: np.ndarray
    people: np.ndarray
    model: np.ndarray
    chance: float


def curves(results: ShownFit, sequences: Sequences) -> list[Curve]:
    """Return the mean over all sequences, if there are several, and then each sequence's own."""
    inputs, grids = sequences.inputs_of(results.stimuli), results.grids
    label, step = sequences.shown.label[inputs], sequences.step[inputs[:, 0]]
    choices = results.fit.model.universe.choices
    total = grids["total"][:, :: choices.bits] * (label != UNLABELLED)
    sums = [total.sum(axis=1)]
    for share in (np.nan_to_num(results.shares), grids["p_map"]):
        of_choices = choices.completed(share.reshape(*label.shape, choices.bits))
        sums.append((np.take_along_axis(of_choices, label[..., None], axis=-1)[..., 0] * total).sum(axis=1))

    def curve(title: str, rows: np.ndarray, trials: np.ndarray) -> Curve:
        distinct, trial = np.unique(trials[rows], return_inverse=True)
        asked, people, model = (np.bincount(trial, amounts[rows]) for amounts in sums)
        any_asked = asked > 0
        people, model = np.array([people, model])[:, any_asked] / asked[any_asked]
        return Curve(title, distinct[any_asked], people, model, 1 / len(choices))

    groups, numbers = sequences.by_sequence(results.stimuli), sequences.shown.trial[inputs[:, 0]]
    groups.sort(key=lambda group: natural_key(sequences.names[group[0]]))
    own = [curve(sequences.names[at], rows, numbers) for at, rows in groups[:MOST_SEQUENCES]]
    everything = [curve("All sequences", np.arange(len(step)), step + 1)] if groups[1:] else []
    return [drawn for drawn in (*everything, *own) if len(drawn.trials)]


def pages(results: ShownFit) -> list[list[Curve]]:
    sequences = results.fit.model.universe.sequences
    drawn = curves(results, sequences) if sequences else []
    return [drawn[at : at + _PER_FIGURE] for at in range(0, len(drawn), _PER_FIGURE)]


def curve_figure(canvas: Canvas, drawn: Sequence[Curve]) -> Figure:
    columns, entries = min(3 if canvas.is_narrow else 4, len(drawn)), {}
    panels = canvas.panels(
        [0.5 if canvas.is_narrow else 0.85] * -(-len(drawn) // columns), columns, len(drawn)
    )
    for at, (axes, curve) in enumerate(zip(panels, drawn, strict=True)):
        axes.axhline(curve.chance, color=style.GRID, linewidth=0.6)
        entries["people"] = axes.plot(curve.trials, curve.people, "o-", color=style.ACCENT, ms=1.8, lw=0.6)[0]
        entries["model at its MAP"] = axes.plot(curve.trials, curve.model, color=style.MODEL)[0]
        axes.set_title(shortened(canvas.labels.text(curve.title), 22), loc="left")
        axes.set(ylim=(-0.04, 1.04), yticks=[0, 0.5, 1] if at % columns == 0 else [])
        axes.locator_params(axis="x", nbins=3, integer=True)
        axes.set(xlabel="Trial" * (at + columns >= len(drawn)), ylabel="Accuracy" * (at % columns == 0))
    return canvas.finish(entries)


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
