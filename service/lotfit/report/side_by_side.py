"""Figures of several fits: their estimates together, and the difference between two."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from lotfit.query.differences import difference, difference_note
from lotfit.query.side_by_side import SCORES, Estimate, SideBySide
from lotfit.report import style, violins
from lotfit.report.canvas import Canvas
from lotfit.report.intervals import Panel, draw_panel, interval_figure, row_height

MIXTURE_RULE = "math"

_ENDS = ["mean", "q05", "q95"]
_LONGEST_LINE = 36


def rule_pages(
    fits: SideBySide, nonterminal: str | None, top: int | None, series: int
) -> list[list[violins.Panel]]:
    """Divide the estimates that any of the fits has, in the order of their mean over the fits."""
    own = fits.estimates.dropna(subset="rule").groupby("estimate", sort=False)
    summary = own[["nonterminal", "rule"]].first().assign(mean=own["mean"].mean())
    return violins.pages(summary, nonterminal, top, row_height(series))


def rule_figure(canvas: Canvas, fits: SideBySide, panels: Sequence[violins.Panel]) -> Figure:
    """A row for each estimate, and a series for each fit."""
    by_fit = [fits.estimates.query(f"place == {at}").set_index("estimate") for at in range(len(fits.fits))]
    drawn = [
        Panel(
            panel.axis_label(canvas.labels),
            panel.names(canvas.labels, _are_flagged(fits, panel)),
            [own.reindex(panel.rows.index)[_ENDS] for own in by_fit],
        )
        for panel in panels
    ]
    return interval_figure(
        canvas, drawn, _distinct(fits.names(canvas.labels)), fits.interval_note(canvas.labels)
    )


def estimate_figure(
    canvas: Canvas,
    fits: SideBySide,
    chosen: Sequence[Estimate],
    with_scores: bool = False,
    is_lambda0: bool = False,
) -> Figure:
    """A panel for each estimate and score, and a row for each fit."""
    labels = canvas.labels
    names = [name.replace(", ", ",\n") if len(name) > _LONGEST_LINE else name for name in fits.names(labels)]
    panels = [Panel(labels.estimate(label), names, [by_fit[_ENDS]]) for label, by_fit in chosen]
    if is_lambda0 and not chosen[1:]:
        panels[0] = panels[0]._replace(label=f"λ0: the probability of {labels.name(MIXTURE_RULE)}")
    notes = [fits.interval_note(labels)]
    if with_scores:
        panels += [Panel(title, names, [fits.scores[[score] * 3]]) for score, title in SCORES.items()]
        notes += fits.score_notes()
    columns = 1 if canvas.is_narrow else min(len(panels), 2 if len(panels) == 4 else 3)
    places = canvas.panels([panels[0].height] * -(-len(panels) // columns), columns, len(panels))
    for at, (axes, panel) in enumerate(zip(places, panels, strict=True)):
        shown = panel._replace(names=[""] * len(names)) if at % columns else panel
        draw_panel(canvas, axes, shown, [style.MODEL if at < len(chosen) else style.ACCENT])
        axes.hlines(
            range(len(names)), 0, 1, style.GRID, lw=0.5, zorder=0, transform=axes.get_yaxis_transform()
        )
        axes.locator_params(axis="x", nbins=3 if columns > 1 else 5)
    for axes, (_, by_fit) in zip(places, chosen, strict=False):
        for row, mean in by_fit.dropna(subset="flag")["mean"].items():
            axes.annotate("†", (mean, row), (2, 1), textcoords="offset points", fontsize=7)
    return canvas.finish(note=" ".join(notes))


def difference_figure(
    canvas: Canvas, pair: SideBySide, level: float, panels: Sequence[violins.Panel]
) -> Figure:
    gaps = difference(pair.fits, level)
    gaps = gaps.set_axis(pair.estimates["estimate"][: len(gaps)])[["difference", "low", "high"]]
    drawn = [
        Panel(
            panel.axis_label(canvas.labels, "Difference in probability"),
            panel.names(canvas.labels, _are_flagged(pair, panel)),
            [gaps.loc[panel.rows.index]],
        )
        for panel in panels
    ]
    for axes, panel in zip(canvas.panels([panel.height for panel in drawn]), drawn, strict=True):
        draw_panel(canvas, axes, panel, [style.MODEL])
        axes.axvline(0, color=style.INK, linewidth=0.6)
    return canvas.finish(heading=" less ".join(pair.names(canvas.labels)), note=difference_note(level))


def _are_flagged(fits: SideBySide, panel: violins.Panel) -> np.ndarray:
    return panel.rows.index.isin(fits.estimates.dropna(subset="flag")["estimate"])


def _distinct(names: Sequence[str]) -> list[str]:
    """A legend would merge entries that the user has given the same words."""
    return [name + " " * list(names[:at]).count(name) for at, name in enumerate(names)]
