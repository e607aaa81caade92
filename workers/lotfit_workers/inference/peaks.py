"""Search for the posterior's highest peak.

Where examples are nearly free of noise, a rule often has one peak where it explains some stimuli, and another
where it is all but unused. Climbs from random starts seldom cross from one to the other. So the density is
also looked at along each rule's own line through a peak, and climbed again from any other rise there.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.climbing import LOOSE_TOLERANCES, ascend, climb, whitening
from lotfit_workers.inference.components import Components
from lotfit_workers.inference.likelihood.base import Likelihood
from lotfit_workers.inference.posterior import LogRatios, all_but_largest

# A peak is a rival if its log density is within this of the best one's.
RIVAL_GAP = 10.0
# Two peaks are one if they lie within so many standard deviations.
_SAME_PLACE = 3.0
# Where a line is looked at, in the log of the rule's ratio to the most probable one of its nonterminal.
_LOOKOUTS = -22.0, -17.0, -12.0, -7.0, -2.0
# Random starts are added, up to so many for each first one, until several have ended near the best level.
_FURTHER_STARTS = 2
_CONFIRMATIONS = 3
_MOST_PEAKS = 60
_TOLERANCES = 1e-8, 1e-8


class Peak(NamedTuple):
    level: float
    components: np.ndarray


class Frame:
    """Log ratios in which a peak's own largest components are the references, and its shape in them."""

    def __init__(self, likelihood: Likelihood, layout: Components, start: np.ndarray) -> None:
        """`start` lies near the peak. The likelihood is left focused on that."""
        self.posterior = LogRatios(likelihood, layout, all_but_largest(layout, start))
        likelihood.focus(layout.estimates(start)[None])
        self.scale = whitening(self.posterior.gradient, self.posterior.ratios(start))
        level, self.mode = ascend(likelihood, self.posterior, self.posterior.ratios(start), self.scale)
        self.peak = Peak(level, self.posterior.components(self.mode))

    def are_apart(self, one: Peak, other: Peak) -> bool:
        layout = self.posterior.layout
        aligned = layout.model.population.aligned(*(layout.estimates(own.components) for own in (one, other)))
        gap = self.posterior.ratios(layout.of(aligned)) - self.posterior.ratios(other.components)
        return not np.linalg.norm(np.linalg.solve(self.scale, gap)) < _SAME_PLACE


class Search:
    """`peaks` are the distinct ones that were found, the highest first. `starts` are vectors of estimates."""

    def __init__(
        self, likelihood: Likelihood, layout: Components, starts: list[np.ndarray], rng: np.random.Generator
    ) -> None:
        self._likelihood = likelihood
        self._layout = layout
        first, *others = map(self._components, starts)
        self._frame = Frame(likelihood, layout, self._ascended(self._rules_first(first)).components)
        self.peaks = [self._frame.peak]
        self._climb_until_confirmed(others, rng)
        self._look_around_leaders()

    def _climb_until_confirmed(self, starts: list[np.ndarray], rng: np.random.Generator) -> None:
        levels = [self.peaks[0].level, *map(self._climb_from, starts)]
        for _ in range(_FURTHER_STARTS * len(starts)):
            if sum(level > max(levels) - RIVAL_GAP for level in levels) >= min(_CONFIRMATIONS, len(levels)):
                break
            levels.append(self._climb_from(self._components(self._layout.scattered(rng))))

    def _look_around_leaders(self) -> None:
        seen: list[Peak] = []
        while len(self.peaks) < _MOST_PEAKS:
            leaders = self.peaks[: self._layout.model.population.leaders]
            if not (unseen := [peak for peak in leaders if not any(peak is old for old in seen)]):
                break
            seen.append(unseen[0])
            self._look_around(unseen[0])

    def best(self) -> Frame:
        if self._frame.peak is not self.peaks[0]:
            self._frame = Frame(self._likelihood, self._layout, self.peaks[0].components)
        return self._frame

    def _look_around(self, peak: Peak) -> None:
        if peak is not self._frame.peak or self.peaks[1:]:
            self._focus_on(peak.components)
        for _, start in sorted(self._other_rises(peak), key=lambda rise: -rise.level):
            known = len(self.peaks)
            if self._climb_from(start) > peak.level + 1 and len(self.peaks) > known:
                return

    def _other_rises(self, peak: Peak) -> Iterator[Peak]:
        posterior = self._around(peak.components)
        origin = posterior.ratios(peak.components)
        level = posterior.value(origin)
        for at in np.flatnonzero(self._layout.is_rule[posterior.free]):
            line = np.tile(origin, (len(_LOOKOUTS), 1))
            line[:, at] = _LOOKOUTS
            own = np.searchsorted(_LOOKOUTS, origin[at])
            levels = np.insert(list(map(posterior.value, line)), own, level)
            beside = np.pad(levels, 1, constant_values=level - RIVAL_GAP)
            is_rise = np.delete((levels > np.maximum(beside[:-2], beside[2:])), own)
            for rise, ratios in zip(np.delete(levels, own)[is_rise], line[is_rise], strict=True):
                if rise > level - RIVAL_GAP:
                    yield Peak(rise, posterior.components(ratios))

    def _climb_from(self, start: np.ndarray) -> float:
        """Return the level that is reached, and keep the peak if it is new."""
        posterior = self._frame.posterior
        level, ratios = climb(posterior.gradient, posterior.ratios(start), self._frame.scale, _TOLERANCES)
        peak = Peak(level, posterior.components(ratios))
        if self._is_new(peak) and not self._likelihood.is_exact:
            peak = self._ascended(peak.components)
            self._focus_on(max(peak, self.peaks[0], key=lambda own: own.level).components)
        if self._is_new(peak):
            self.peaks = sorted([*self.peaks, peak], key=lambda own: -own.level)
        return peak.level

    def _components(self, estimates: np.ndarray) -> np.ndarray:
        return np.maximum(self._layout.of(estimates), 1e-8)

    def _is_new(self, peak: Peak) -> bool:
        return all(peak.level > known.level + 1 or self._frame.are_apart(peak, known) for known in self.peaks)

    def _focus_on(self, components: np.ndarray) -> None:
        self._likelihood.focus(self._layout.estimates(components)[None])

    def _around(self, components: np.ndarray) -> LogRatios:
        return LogRatios(self._likelihood, self._layout, all_but_largest(self._layout, components))

    def _ascended(self, start: np.ndarray) -> Peak:
        posterior = self._around(start)
        level, ratios = ascend(self._likelihood, posterior, posterior.ratios(start))
        return Peak(level, posterior.components(ratios))

    def _rules_first(self, start: np.ndarray) -> np.ndarray:
        """Climb in the rules alone. While they fit badly, a lapse would rise to 1 and make them idle."""
        posterior = self._around(start)
        is_rule = self._layout.is_rule[posterior.free]
        if is_rule.all() or not is_rule.any():
            return start
        self._focus_on(start)
        _, ratios = climb(
            posterior.gradient, posterior.ratios(start), np.diag(is_rule * 1.0), LOOSE_TOLERANCES
        )
        return posterior.components(ratios)
