"""Histograms of participants' typicality, with the cuts that exclusion rules made."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from lotfit.query.exclusion_rules import LeastTypical, ParticipantBounds, Rule
from lotfit.query.exclusions import apply_rules, parse_rules, typicality
from lotfit.query.filtered import FilteredDataset
from lotfit.query.wording import number
from lotfit.report import style
from lotfit.report.canvas import Canvas


class Trimming(NamedTuple):
    """The typicalities of the participants whom one rule kept and removed, and the cuts between them.

    If no rule uses typicality, `rule` is None, and there are no cuts.
    """

    rule: str | None
    kept: np.ndarray
    removed: np.ndarray
    cuts: list[float]


def trimmings(data: FilteredDataset) -> Iterator[Trimming]:
    """Yield a Trimming for each rule on typicality, or a single uncut one if there is no such rule.

    Typicality is recomputed on the rows that the earlier rules left, as the rule itself does. The values in
    the view `participants` are over the whole dataset, and would not match. Ratings have no typicality.
    """
    table, rules = data.table, parse_rules(data.rules)
    if not table.participants or table.are_ratings:
        return
    cutting = [at for at, rule in enumerate(rules) if _judges_typicality(rule)]
    for at in cutting:
        values = typicality(table, apply_rules(table, rules[:at]).kept)
        stays = np.zeros(len(values), bool)
        stays[table.rows["participant"].to_numpy()[apply_rules(table, rules[: at + 1]).kept]] = True
        kept, removed = values[stays], values[~stays & ~np.isnan(values)]
        yield Trimming(rules[at].text, kept, removed, _cuts(rules[at], kept, removed))
    if not cutting:
        values = typicality(table, data.selection.kept)
        yield Trimming(None, values[~np.isnan(values)], np.empty(0), [])


def typicality_figure(canvas: Canvas, trimming: Trimming) -> Figure:
    (axes,) = canvas.panels([1.6])
    axes.set(xlabel="Typicality", ylabel="Participants")
    edges = _edges(np.r_[trimming.kept, trimming.removed], trimming.cuts)
    kept, removed = (np.histogram(values, edges)[0] for values in (trimming.kept, trimming.removed))
    entries: dict = {f"{len(trimming.kept):,} kept": axes.stairs(kept, edges, fill=True, color=style.MODEL)}
    if len(trimming.removed):
        entries[f"{len(trimming.removed):,} removed"] = axes.stairs(
            kept + removed, edges, baseline=kept, fill=True, color=style.ACCENT
        )
    for cut in trimming.cuts:
        entries[f"cut at {number(cut, 1)}"] = axes.axvline(cut, color=style.INK, linestyle="--")
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="y", integer=True)
    return canvas.finish(entries)


def _judges_typicality(rule: Rule) -> bool:
    return isinstance(rule, LeastTypical) or (
        isinstance(rule, ParticipantBounds) and rule.measure == "typicality"
    )


def _cuts(rule: Rule, kept: np.ndarray, removed: np.ndarray) -> list[float]:
    if isinstance(rule, ParticipantBounds):
        return [bound for bound in (rule.below, rule.above) if np.isfinite(bound)]
    return [float(removed.max() + kept.min()) / 2] if len(removed) else []


def _edges(values: np.ndarray, cuts: list[float]) -> np.ndarray:
    """Bins of equal width with an edge on the cut, so that no bar straddles it."""
    width = np.ptp(values) / np.clip(2 * np.sqrt(len(values)), 5, 60) if np.ptp(values) > 1e-6 else 1.0
    origin = np.clip(cuts[0], values.min(), values.max()) if cuts else values.min()
    first, last = np.floor((np.array([values.min(), values.max()]) - origin) / width)
    return origin + width * np.arange(first - 1, last + 3)
