"""Figures on whether the chains mixed, and on how much of the posterior the space holds."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.query.wording import number
from lotfit.report import style
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit


def trace_figure(canvas: Canvas, results: ShownFit) -> Figure:
    panels = canvas.tiles(len(results.traces), 0.95)
    for axes, (at, chains) in zip(panels, results.traces.items(), strict=True):
        axes.set_prop_cycle(color=[style.shade(chain, len(chains)) for chain in range(len(chains))])
        axes.plot(results.trace_steps, chains.T, linewidth=0.4, alpha=0.75)
        axes.margins(x=0)
        # The default would write a power of ten over the title.
        axes.yaxis.set_major_formatter("{x:g}")
        estimate = results.sampled.loc[at]
        mixing = f"R-hat {number(estimate.r_hat)}, ESS {number(estimate.ess_bulk, 0)}"
        axes.set_title(f"{canvas.labels.estimate(estimate.label)}, {mixing}", loc="left")
        axes.set_xlabel("Draw")
    return canvas.finish()


def coverage_figure(canvas: Canvas, coverage: pd.DataFrame) -> Figure:
    (axes,), edges, entries = canvas.panels([1.5]), np.linspace(0, 1, 41), {}
    for name, colour, fill in [("initial", style.PEOPLE, True), ("MAP", style.MODEL, False)]:
        values = coverage[f"coverage_{name.lower()}"]
        label = f"{name} weights, median {number(values.median())}"
        entries[label] = axes.stairs(np.histogram(values, edges)[0], edges, color=colour, fill=fill)
    axes.set(xlim=(0, 1.005), xlabel="Coverage", ylabel="Example sets")
    axes.locator_params(axis="y", integer=True)
    return canvas.finish(entries)
