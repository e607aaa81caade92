"""The figures of power analyses and designs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lotfit.model.questions import Question
from lotfit.model.stimuli import ExampleSet
from lotfit.query.results import StudyResults
from lotfit.query.wording import braced
from lotfit.report import style
from lotfit.report.canvas import Canvas
from lotfit.report.studies import ROWS_PER_FIGURE
from lotfit.specs.power import WANTED_POWER

_PANELS_PER_FIGURE = 4
_RANGE = "90% interval from the pilot's size"


def curve_pages(study: StudyResults) -> list[list[pd.DataFrame]]:
    """Return the curves of the estimates that have an effect, or else those of the few largest errors."""
    curves = study.tables["power_curves"]
    shown = curves.dropna(subset="effect") if curves["effect"].notna().any() else curves
    panels = [rows for _, rows in shown.groupby(["nonterminal", "rule"], sort=False, dropna=False)]
    if shown["effect"].isna().all():
        panels = sorted(panels, key=lambda rows: -rows["se"].sum())[:_PANELS_PER_FIGURE]
    return [panels[at : at + _PANELS_PER_FIGURE] for at in range(0, len(panels), _PANELS_PER_FIGURE)]


def curve_figure(canvas: Canvas, curves: Sequence[pd.DataFrame], asked: pd.DataFrame) -> Figure:
    """Draw power where there is an effect, and else the standard error."""
    entries, sizes = dict[str, object](), asked["participants"].unique()
    panels = canvas.tiles(len(curves), 1.3) if curves[1:] else canvas.panels([2.0])
    for axes, whole in zip(panels, curves, strict=True):
        first = whole.iloc[0]
        column, title = "se", canvas.labels.name(first["rule"], first["nonterminal"])
        reach = np.nanmax([sizes.max(), *whole[["needed", "needed_high"]].astype(float).iloc[0]])
        rows = whole[whole["participants"].between(sizes.min() / 2.5, 2.5 * reach)]
        if pd.notna(first["effect"]):
            column, title = "power", f"A difference of {first['effect']:g} in {title}"
            entries[f"{WANTED_POWER:.0%}"] = axes.axhline(WANTED_POWER, color=style.ACCENT, linestyle="--")
            axes.set(ylim=(0, 1.02), ylabel="Power", xlabel="Participants in each group")
            axes.yaxis.set_major_formatter("{x:.0%}")
        else:
            axes.set(ylim=(0, 1.05 * rows["se_high"].max()), ylabel="Standard error", xlabel="Participants")
        x, marked = rows["participants"], rows[rows["participants"].isin(sizes)]
        ends = rows[f"{column}_low"], rows[f"{column}_high"]
        entries[_RANGE] = axes.fill_between(x, *ends, color=style.PALE, linewidth=0)
        axes.plot(x, rows[column], color=style.MODEL)
        axes.plot(marked["participants"], marked[column], "o", color=style.MODEL, markersize=3)
        axes.set(xscale="log", xlim=(x.min(), x.max()))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if x.max() < 200 * x.min() else (1,)))
        axes.xaxis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())
        axes.set_title(title, loc="left")
    return canvas.finish(entries)


def stimulus_pages(study: StudyResults) -> list[list[Question]]:
    table = study.tables["stimuli"]
    denied = table.get("negatives", [()] * len(table))
    stimuli = pd.Series(list(map(ExampleSet, map(tuple, table["examples"]), map(tuple, denied))))
    sets = [Question(examples, tuple(own)) for examples, own in table["target"].groupby(stimuli, sort=False)]
    pages = np.array_split(np.arange(len(sets)), -(-len(sets) // ROWS_PER_FIGURE))
    return [[sets[at] for at in page] for page in pages]


def stimulus_figure(canvas: Canvas, sets: Sequence[Question]) -> Figure:
    (axes,), entries = canvas.panels([0.14 * len(sets) + 0.15]), {}
    marks = [
        ("target", [question.targets for question in sets], "|", style.MODEL),
        ("example", [question.examples.examples for question in sets], "o", style.ACCENT),
        ("negative example", [question.examples.negatives for question in sets], "x", style.INK),
    ]
    for meaning, numbers, marker, colour in marks:
        if any(numbers):
            rows = np.arange(len(sets)).repeat(list(map(len, numbers)))
            entries[meaning] = axes.plot(np.concatenate(numbers), rows, marker, color=colour, markersize=3.5)[
                0
            ]
    canvas.name_rows(axes, [braced(question.examples) for question in sets])
    axes.set_xlabel("Number")
    return canvas.finish(entries)
