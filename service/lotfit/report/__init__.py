"""Figures, and the HTML report."""

from lotfit.report.page import write_report
from lotfit.report.plots import plot_comparison, plot_prediction

__all__ = ["plot_comparison", "plot_prediction", "write_report"]
