"""The figure of what the learner infers from a set of examples, or from labelled objects."""

from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.model.parameters import PARAMETERS
from lotfit.model.trials import Stimulus
from lotfit.model.universe.example_sets import join_negatives
from lotfit.query.description import is_noise
from lotfit.query.wording import braced, shortened
from lotfit.report import shapes, style
from lotfit.report.bars import add_bars, frame_domain
from lotfit.report.canvas import Canvas

_MOST_HYPOTHESES = 30
_COLUMNS = ("prior", "likelihood", "posterior")


class ShownPrediction(Protocol):
    """The fields of a Prediction that its figure shows."""

    @property
    def examples(self) -> Stimulus: ...

    @property
    def negatives(self) -> tuple[int, ...]: ...

    @property
    def people_differ(self) -> bool: ...

    @property
    def grammar(self) -> str: ...

    @property
    def hypotheses(self) -> pd.DataFrame: ...

    @property
    def generalisation(self) -> pd.DataFrame: ...


def prediction_figure(canvas: Canvas, prediction: ShownPrediction) -> Figure:
    best, curve = prediction.hypotheses.head(_MOST_HYPOTHESES), prediction.generalisation
    # A single column of a journal has room for the posterior alone.
    columns, rows = _COLUMNS[-1:] if canvas.is_narrow else _COLUMNS, np.arange(len(best))
    *bars, below = canvas.panels([0.19 * len(best), 1.45], len(columns), len(columns) + 1, last_spans=True)
    for axes, column in zip(bars, columns, strict=True):
        shapes.add_rectangles(axes, 0, best[column], rows - 0.36, rows + 0.36, facecolor=style.MODEL)
        for row, value in enumerate(best[column]):
            axes.text(value, row, f" {value:.3g}", va="center_baseline", fontsize=7)
        canvas.name_rows(
            axes, [canvas.labels.name(text) if axes is bars[0] else "" for text in best["expression"]]
        )
        axes.set_title(column.capitalize(), loc="left")
        axes.set(xlim=(0, 1.7 * best[column].max() or 1), xticks=[])
        axes.spines["bottom"].set_visible(False)
    targets, stimulus = (
        np.arange(1, len(curve) + 1),
        join_negatives(prediction.examples, prediction.negatives),
    )
    entries: dict[str, Any] = {
        "q: in the concept": add_bars(below, targets, curve["q"].to_numpy(), 0.8, style.PALE),
        "P(yes)": below.plot(targets, curve["p_yes"], "o", color=style.MODEL, markersize=1.8)[0],
    }
    if "p_q05" in curve:
        entries["90% interval"] = shapes.add_segments(
            below, targets, targets, curve["p_q05"], curve["p_q95"], color=style.MODEL
        )
    if stimulus:
        entries |= frame_domain(below, stimulus, len(targets))
    else:
        yeses, noes = (targets[(curve["label"] == each).fillna(False)].tolist() for each in (True, False))
        entries |= frame_domain(
            below, (*yeses, *(-each for each in noes)), len(targets), ("labelled yes", "labelled no")
        )
    below.set(
        yticks=[0, 0.5, 1], ylim=(0, 1.12), xlabel="Target" if stimulus else "Object, in the order shown"
    )
    below.set_ylabel("Mean over people" if prediction.people_differ else "Probability")
    return canvas.finish(entries, heading=_heading(canvas, prediction, stimulus))


def _heading(canvas: Canvas, prediction: ShownPrediction, stimulus: Stimulus) -> str:
    values = [
        f"{canvas.labels.name(each.name)} {getattr(prediction, each.name):.3g}"
        for each in PARAMETERS
        if is_noise(each.name) or getattr(prediction, each.name) != each.default
    ]
    whose = "Central learner: " if prediction.people_differ else ""
    shown = shortened(braced(stimulus), 50) or "Labelled objects"
    return f"{shown} under {shortened(prediction.grammar)}\n{whose}{', '.join(values)}"
