"""The figure of what the learner infers from a set of examples, or from labelled inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.model.parameters import PARAMETERS
from lotfit.model.stimuli import ExampleSet
from lotfit.query.description import is_noise
from lotfit.query.groups import MAX_GROUPS, Groups
from lotfit.query.wording import braced, braced_sets, shortened
from lotfit.report import choices, learning, shapes, style
from lotfit.report.bars import add_bars, frame_domain, name_targets
from lotfit.report.canvas import Canvas
from lotfit.text import listed

_MOST_HYPOTHESES = 30
_MOST_INPUTS = 24
_MOST_SETS = 60
_COLUMNS = ("prior", "likelihood", "posterior")


class ShownPrediction(Protocol):
    """The fields of a Prediction that its figure shows."""

    @property
    def examples(self) -> tuple[int, ...]: ...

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


def prediction_drawing(
    prediction: ShownPrediction, by: str | None, block: int | str | None
) -> Callable[[Canvas], Figure]:
    rows = prediction.generalisation
    if "p_correct" in rows and ("sequence" in rows or by or block is not None):
        return _curves(rows, by, block)
    if by or block is not None:
        raise InputError("--by and --block are for the learning curves of a file of labelled inputs.")
    if "examples" in rows:
        return partial(_sets_figure, rows=rows)
    return partial(prediction_figure, prediction=prediction)


def _curves(rows: pd.DataFrame, by: str | None, block: int | str | None) -> Callable[[Canvas], Figure]:
    for name in (name for name in (by, block) if isinstance(name, str) and name not in rows):
        raise InputError(f"The predictions have no column {name!r}. They have {listed(rows.columns)}.")
    step = rows["trial"].groupby(rows.get("sequence", np.zeros(len(rows)))).rank(method="dense")
    labelled = pd.DataFrame({"step": step, "model": rows["p_correct"], "total": 1}).dropna()
    if labelled.empty:
        raise InputError("Learning curves need labels, and the file has none.")
    if by is None and "sequence" in rows and rows["sequence"].nunique() <= MAX_GROUPS:
        by = "sequence"
    return partial(
        learning.overlaid_figure,
        rows=learning.in_blocks(labelled, rows[block] if isinstance(block, str) else block),
        groups=Groups.of_values(by, rows[by]) if by else None,
        chance=1 / (rows["choice"].nunique() if "choice" in rows else 2),
        xlabel=learning.axis_label(block),
    )


def _sets_figure(canvas: Canvas, rows: pd.DataFrame) -> Figure:
    """A row for each example set, with a bar for each target."""
    row, names = pd.factorize(pd.Series(braced_sets(rows)))
    if len(names) > _MOST_SETS:
        raise InputError(
            f"The figure has room for {_MOST_SETS} example sets, and the file has {len(names):,}."
        )
    targets = rows["target"]
    things = () if targets.dtype.kind == "i" else tuple(targets.unique())
    column = (pd.Index(things).get_indexer(pd.Index(targets)) + 1) if things else targets.to_numpy()
    (axes,) = canvas.panels([choices.ROW_HEIGHT * len(names)])
    tops = row + 0.45 - 0.9 * rows["p_yes"]
    shapes.add_rectangles(axes, column - 0.4, column + 0.4, row + 0.45, tops, facecolor=style.MODEL)
    axes.hlines(
        np.arange(len(names)) + 0.45, 0.3, column.max() + 0.7, color=style.GRID, linewidth=0.5, zorder=0
    )
    canvas.name_rows(axes, list(names))
    axes.set(xlim=(0.3, column.max() + 0.7), xlabel="Target")
    name_targets(axes, things or 0)
    return canvas.finish(note="A bar is P(yes), and fills its row if that is 1.")


def prediction_figure(canvas: Canvas, prediction: ShownPrediction) -> Figure:
    best, curve = prediction.hypotheses.head(_MOST_HYPOTHESES), prediction.generalisation
    # A single column of a journal has room for the posterior alone.
    columns, rows = _COLUMNS[-1:] if canvas.is_narrow else _COLUMNS, np.arange(len(best))
    has_choices = "choice" in curve
    if has_choices:
        curve = curve.tail(_MOST_INPUTS * curve["choice"].nunique())
    height = choices.ROW_HEIGHT * len(curve) / curve["choice"].nunique() if has_choices else 1.45
    *bars, below = canvas.panels([0.19 * len(best), height], len(columns), len(columns) + 1, last_spans=True)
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
    entries = choices.draw_choices(canvas, below, curve) if has_choices else _draw_yes(below, prediction)
    return canvas.finish(entries, heading=_heading(canvas, prediction))


def _draw_yes(axes: Axes, prediction: ShownPrediction) -> dict[str, Any]:
    curve = prediction.generalisation
    targets = np.arange(1, len(curve) + 1)
    entries: dict[str, Any] = {
        "q: in the concept": add_bars(axes, targets, curve["q"].to_numpy(), 0.8, style.PALE),
        "P(yes)": axes.plot(targets, curve["p_yes"], "o", color=style.MODEL, markersize=1.8)[0],
    }
    if "p_q05" in curve:
        entries["90% interval"] = shapes.add_segments(
            axes, targets, targets, curve["p_q05"], curve["p_q95"], color=style.MODEL
        )
    if prediction.examples:
        names = curve["target"].tolist()
        shown = (
            tuple(names.index(name) + 1 for name in own)
            for own in (prediction.examples, prediction.negatives)
        )
        entries |= frame_domain(axes, ExampleSet(*shown), len(targets))
        name_targets(axes, tuple(names) if isinstance(names[0], str) else 0)
    else:
        yeses, noes = (tuple(targets[(curve["label"] == label).fillna(False)]) for label in (True, False))
        entries |= frame_domain(axes, ExampleSet(yeses, noes), len(targets), ("labelled yes", "labelled no"))
    axes.set(
        yticks=[0, 0.5, 1],
        ylim=(0, 1.12),
        xlabel="Target" if prediction.examples else "Object, in the order shown",
    )
    axes.set_ylabel("Mean over people" if prediction.people_differ else "Probability")
    return entries


def _heading(canvas: Canvas, prediction: ShownPrediction) -> str:
    named = {parameter: getattr(prediction, parameter.name) for parameter in PARAMETERS}
    values = [
        f"{canvas.labels.name(parameter.name)} {value:.3g}"
        for parameter, value in named.items()
        if not np.isnan(value) and (is_noise(parameter.name) or value != parameter.default)
    ]
    whose = "Central learner: " if prediction.people_differ else ""
    shown = shortened(braced(ExampleSet(prediction.examples, prediction.negatives)), 50) or "Labelled inputs"
    return f"{shown} under {shortened(prediction.grammar)}\n{whose}{', '.join(values)}"
