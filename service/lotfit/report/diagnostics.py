"""Figures on whether the chains mixed, and on how much of the posterior the space holds."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.report import canvas
from lotfit.report.shown import ShownFit
from lotfit.report.wording import number


def trace_figure(results: ShownFit) -> Figure:
    figure = canvas.new_figure(0.1 + 1.6 * ((len(results.traces) + 1) // 2))
    for place, (at, chains) in enumerate(results.traces.items()):
        row, column = divmod(place, 2)
        axes = canvas.add_panel(figure, 0.65 + 3.55 * column, 0.28 + 1.6 * row, 2.8, 0.95, x="Draw")
        axes.plot(results.trace_steps, chains.T, linewidth=0.4, alpha=0.75)
        axes.margins(x=0)
        # The default would write a power of ten over the title.
        axes.yaxis.set_major_formatter("{x:g}")
        estimate = results.sampled.loc[at]
        axes.set_title(
            f"{canvas.shortened(estimate.label, 26)}: "
            f"R-hat {number(estimate.r_hat)}, ESS {number(estimate.ess_bulk, 0)}"
        )
    return figure


def coverage_figure(coverage: pd.DataFrame) -> Figure:
    figure, entries = canvas.new_figure(2.3), {}
    axes = canvas.add_panel(figure, 0.65, 0.3, canvas.WIDTH - 0.85, 1.5, x="Coverage", y="Example sets")
    edges = np.linspace(0, 1, 41)
    for name, colour, fill in [("initial", canvas.PEOPLE, True), ("MAP", canvas.MODEL, False)]:
        values = coverage[f"coverage_{name.lower()}"]
        label = f"{name} weights, median {number(values.median())}"
        entries[label] = axes.stairs(np.histogram(values, edges)[0], edges, color=colour, fill=fill)
    axes.set_xlim(0, 1.005)
    axes.locator_params(axis="y", integer=True)
    canvas.add_legend(figure, entries)
    return figure
