"""The figures of power analyses and designs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lotfit.model.example_sets import Domain, domain_size, named
from lotfit.model.stimuli import ExampleSet
from lotfit.query.results import StudyResults
from lotfit.query.wording import braced
from lotfit.report import style
from lotfit.report.bars import name_targets
from lotfit.report.canvas import Canvas
from lotfit.report.studies import ROWS_PER_FIGURE
from lotfit.specs.power import WANTED_POWER

_PANELS_PER_FIGURE = 4
_RANGE = "90% interval from the pilot's size"
_MARKS = {
    "labelled": ("o", style.ACCENT),
    "asked": ("|", style.MODEL),
    "target": ("|", style.MODEL),
    "example": ("o", style.ACCENT),
    "negative example": ("x", style.INK),
}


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


def stimulus_drawings(study: StudyResults) -> list[Callable[[Canvas], Figure]]:
    """Each example set or sequence has a row, along which its marks are placed."""
    table = study.tables["stimuli"]
    assert study.universe, "a design has fits"
    domain = study.universe.vocabulary
    rows: dict[str, dict[str, Sequence[int]]] = {}
    if "asked" in table:
        for name, own in table.groupby(table.columns[0], sort=False):
            places = np.arange(len(own)) + 1
            rows[str(name)] = {
                "asked": places[own["asked"]].tolist(),
                "labelled": places[own.iloc[:, -2].notna()].tolist(),
            }
    else:
        number = {name: at for at, name in enumerate(named(range(1, domain_size(domain) + 1), domain), 1)}
        denied = table.get("negatives", [()] * len(table))
        sets = pd.Series(list(map(ExampleSet, map(tuple, table["examples"]), map(tuple, denied))))
        for shown, targets in table["target"].groupby(sets, sort=False):
            assert isinstance(shown, ExampleSet)
            marks = {"target": targets, "example": shown.examples, "negative example": shown.negatives}
            rows[braced(shown)] = {
                meaning: [number[name] for name in names] for meaning, names in marks.items()
            }
    pages = np.array_split(np.array(list(rows), object), -(-len(rows) // ROWS_PER_FIGURE))
    return [
        partial(_stimulus_figure, rows={name: rows[name] for name in page}, domain=domain) for page in pages
    ]


def _stimulus_figure(
    canvas: Canvas, rows: Mapping[str, Mapping[str, Sequence[int]]], domain: Domain
) -> Figure:
    (axes,) = canvas.panels([0.14 * len(rows) + 0.15])
    entries = {}
    for meaning, (marker, colour) in _MARKS.items():
        places = [marks.get(meaning, []) for marks in rows.values()]
        if any(places):
            row = np.arange(len(rows)).repeat(list(map(len, places)))
            (entries[meaning],) = axes.plot(np.concatenate(places), row, marker, color=colour, markersize=3.5)
    canvas.name_rows(axes, list(rows))
    name_targets(axes, domain)
    axes.set_xlabel(
        "Input, in the order shown"
        if "asked" in entries
        else "Number"
        if isinstance(domain, int)
        else "Thing"
    )
    return canvas.finish(entries)
