"""Figures that are written to a file of their own."""

import os
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.model.parameters import PARAMETERS
from lotfit.model.trials import Stimulus
from lotfit.model.universe.example_sets import join_negatives
from lotfit.query.description import is_noise
from lotfit.report import canvas
from lotfit.report.bars import add_bars, frame_domain
from lotfit.report.files import write_file
from lotfit.report.wording import braced, number

_FORMATS = ("pdf", "png", "svg")
_MOST_HYPOTHESES = 30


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


def plot_prediction(prediction: ShownPrediction, path: str | os.PathLike[str]) -> None:
    _save(lambda: prediction_figure(prediction), Path(path))


def plot_comparison(frame: pd.DataFrame, path: str | os.PathLike[str], notes: Sequence[str] = ()) -> None:
    """Draw a comparison's held-out scores to a file. `frame` is the comparison's summary."""
    _save(lambda: comparison_figure(frame, notes), Path(path))


def prediction_figure(prediction: ShownPrediction) -> Figure:
    best, curve = prediction.hypotheses.head(_MOST_HYPOTHESES), prediction.generalisation
    labels = [canvas.shortened(text, 56) for text in best["expression"]]
    left, height, rows = canvas.label_margin(labels), 0.19 * len(best), np.arange(len(best))
    figure = canvas.new_figure(height + 2.95, max(canvas.WIDTH, left + 4.5))
    across = figure.get_figwidth()
    named = [
        each.name
        for each in PARAMETERS
        if is_noise(each.name) or getattr(prediction, each.name) != each.default
    ]
    stimulus = join_negatives(prediction.examples, prediction.negatives)
    values = ", ".join(f"{name} {getattr(prediction, name):.3g}" for name in named)
    title = f"{canvas.shortened(braced(stimulus), 50)} under {canvas.shortened(prediction.grammar)}"
    whose = "Central learner: " if prediction.people_differ else ""
    figure.suptitle(f"{title}\n{whose}{values}", y=1 - 0.06 / figure.get_figheight(), fontsize=8.5)
    width = (across - left) / 3
    for place, column in enumerate(["prior", "likelihood", "posterior"]):
        axes = canvas.add_panel(figure, left + place * width, 0.6, width - 0.15, height)
        canvas.add_rectangles(axes, 0, best[column], rows - 0.36, rows + 0.36, facecolor=canvas.MODEL)
        for row, value in enumerate(best[column]):
            axes.text(value, row, f" {value:.3g}", va="center_baseline", fontsize=7)
        canvas.label_rows(axes, labels if place == 0 else [""] * len(best))
        axes.set(title=column.capitalize(), xlim=(0, 1.7 * best[column].max() or 1), xticks=[])
        axes.spines["bottom"].set_visible(False)
    y = "Mean over people" if prediction.people_differ else "Probability"
    axes = canvas.add_panel(figure, 0.65, height + 1.0, across - 0.8, 1.45, x="Target", y=y)
    targets = curve["target"].to_numpy()
    entries: dict[str, Any] = {
        "q: in the concept": add_bars(axes, targets, curve["q"].to_numpy(), 0.8, canvas.PALE),
        "P(yes)": axes.plot(targets, curve["p_yes"], "o", color=canvas.MODEL, markersize=1.8)[0],
    }
    if "p_q05" in curve:
        entries["90% posterior interval"] = canvas.add_segments(
            axes, targets, targets, curve["p_q05"], curve["p_q95"], color=canvas.MODEL
        )
    entries |= frame_domain(axes, stimulus, len(targets))
    axes.set(yticks=[0, 0.5, 1], ylim=(0, 1.12))
    axes.legend(entries.values(), entries, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=len(entries))
    return figure


def comparison_figure(frame: pd.DataFrame, notes: Sequence[str] = ()) -> Figure:
    labels = [canvas.shortened(name) for name in frame["fit"]]
    left, height, rows = canvas.label_margin(labels), 0.3 * len(frame) + 0.1, np.arange(len(frame))
    lines = textwrap.wrap(" ".join(notes), 125)
    figure = canvas.new_figure(height + 1.2 + 0.13 * len(lines), max(canvas.WIDTH, left + 5))
    if lines:
        figure.text(0.02, 0.06 / figure.get_figheight(), "\n".join(lines), fontsize=7, va="bottom")
    width, entries = (figure.get_figwidth() - left) / 2, {}
    panels = [
        ("log_score", "Held-out log score per response", "baseline_log_score", "constant baseline"),
        ("r2_cells", "Held-out r2_cells", "noise_ceiling", "noise ceiling"),
    ]
    for place, (score, title, reference, meaning) in enumerate(panels):
        axes = canvas.add_panel(figure, left + place * width, 0.65, width - 0.35, height, x=title)
        values, reach = frame[score].astype(float), 2 * frame[f"{score}_difference_se"].astype(float)
        entries["± 2 paired standard errors of the difference from the best log score's fit"] = (
            canvas.add_segments(axes, values - reach, values + reach, rows, rows, color=canvas.MODEL)
        )
        axes.plot(values, rows, "o", color=canvas.MODEL, markersize=4)
        if np.isfinite(level := frame[reference].astype(float).iloc[0]):
            axes.axvline(level, color=canvas.ACCENT, linestyle="--")
            axes.set_title(f"Dashed: {meaning}, {number(level)}", color=canvas.ACCENT)
        canvas.label_rows(axes, labels if place == 0 else [""] * len(frame))
        axes.locator_params(axis="x", nbins=4)
        axes.margins(x=0.08)
    canvas.add_legend(figure, entries)
    return figure


def _save(build: Callable[[], Figure], path: Path) -> None:
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in _FORMATS:
        raise InputError(f"Cannot tell how to draw {path}. End the file's name in .pdf, .png or .svg.")
    with canvas.house_style():
        write_file(path, canvas.render(build(), file_format))
