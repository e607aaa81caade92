"""The figures of comparisons and recoveries."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lotfit.query.wording import number
from lotfit.report import shapes, style
from lotfit.report.canvas import Canvas

ROWS_PER_FIGURE = 50

# More intervals than this would hide one another, and make a large file.
_MOST_INTERVALS = 2000


def comparison_figure(canvas: Canvas, frame: pd.DataFrame, notes: Sequence[str] = ()) -> Figure:
    """`frame` is a comparison's summary."""
    names, rows, entries = list(map(canvas.labels.text, frame["fit"])), np.arange(len(frame)), {}
    scores = [
        ("log_score", "Held-out log score per response", "baseline_log_score", "constant baseline"),
        ("r2_cells", "Held-out R² of cells", "noise_ceiling", "noise ceiling"),
    ]
    panels = canvas.tiles(2, 0.25 * len(frame) + 0.1)
    for axes, (score, title, reference, meaning) in zip(panels, scores, strict=True):
        values, reach = frame[score].astype(float), 2 * frame[f"{score}_difference_se"].astype(float)
        entries["± 2 paired SE of the difference from the top fit"] = shapes.add_segments(
            axes, values - reach, values + reach, rows, rows, color=style.MODEL
        )
        axes.plot(values, rows, "o", color=style.MODEL, markersize=4)
        if np.isfinite(level := frame[reference].astype(float).iloc[0]):
            axes.axvline(level, color=style.ACCENT, linestyle="--")
            axes.set_title(f"Dashed: {meaning}, {number(level)}", loc="left")
        canvas.name_rows(axes, names if axes is panels[0] or canvas.is_narrow else [""] * len(frame))
        axes.set_xlabel(title)
        axes.locator_params(axis="x", nbins=3 if canvas.is_narrow else 4)
        axes.margins(x=0.08)
    return canvas.finish(entries, note=" ".join(notes))


def recovery_figure(canvas: Canvas, replicates: pd.DataFrame) -> Figure:
    """Draw what was recovered against the truth, for every estimate of evenly spaced replicates."""
    step = -(-len(replicates) // _MOST_INTERVALS)
    shown = replicates[replicates["replicate"] % step == replicates["replicate"].min() % step]
    (axes,) = canvas.panels([min(3.4, 0.75 * canvas.width)])
    truth = shown["truth"]
    entries = {
        "90% interval": shapes.add_segments(
            axes, truth, truth, shown["q05"], shown["q95"], color=style.PALE, linewidth=0.7
        ),
        "posterior mean": axes.plot(truth, shown["mean"], "o", color=style.MODEL, markersize=1.8)[0],
    }
    ends = [min(0, shown["q05"].min(), truth.min()), max(shown["q95"].max(), truth.max())]
    entries["truth"] = axes.plot(ends, ends, color=style.INK, linestyle="--", linewidth=0.6)[0]
    axes.set(xlabel="True value (simulated)", ylabel="Recovered value")
    return canvas.finish(entries)


def bias_figure(canvas: Canvas, summary: pd.DataFrame) -> Figure:
    """`summary` holds rows of a recovery's summary."""
    rows = np.arange(len(summary))
    bias, covered = canvas.panels([0.16 * len(summary) + 0.15], columns=2)
    values, reach = summary["bias"], 2 * summary["bias_se"].astype(float)
    entries = {
        "± 2 SE": shapes.add_segments(bias, values - reach, values + reach, rows, rows, color=style.MODEL)
    }
    for axes, column, aim in [(bias, "bias", 0), (covered, "covered_90", 0.9)]:
        axes.plot(summary[column], rows, "o", color=style.MODEL, markersize=3)
        entries["ideal"] = axes.axvline(aim, color=style.ACCENT, linestyle="--", zorder=0)
        axes.locator_params(axis="x", nbins=2 if canvas.is_narrow else 4)
    bias.set_xlabel("Bias")
    covered.set(xlabel="90% intervals that held the truth", xlim=(-0.04, 1.04))
    covered.xaxis.set_major_formatter("{x:.0%}")
    canvas.name_rows(bias, list(map(canvas.labels.name, summary["rule"], summary["nonterminal"])))
    canvas.name_rows(covered, [""] * len(summary))
    return canvas.finish(entries)
