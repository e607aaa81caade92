"""Choose the sets or sequences, and the targets, that are worth most, by exchanging one set at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lotfit_workers.inference.information import Scenario

SWEEPS = 4
# A sweep considers the candidates of most leverage, and each exchange weighs the best few of those exactly.
_LEAST_SHORTLIST = 250
_SHORTLIST_FOR_A_SET = 2
_FINALISTS = 12
_TARGET_BATCHES = 6


class Choice(NamedTuple):
    """Positions among the candidates, and for each its targets, from 0, with shape (sets, targets each)."""

    sets: np.ndarray
    targets: np.ndarray

    def cells(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return 1 for each cell that is asked, and else 0."""
        asked = np.zeros(shape)
        asked[self.sets[:, None], self.targets] = 1
        return asked


class Rules(NamedTuple):
    """What a design must be like. The first `required` candidates are in it.

    `allowed` has shape (candidates, targets). The targets that are `always` asked are marked in one such row.
    """

    sets: int
    targets: int
    required: int
    allowed: np.ndarray
    always: np.ndarray

    def best_targets(self, scores: np.ndarray, candidates: np.ndarray | int | slice) -> np.ndarray:
        """Return the allowed targets of highest score, the best first, along the last axis."""
        ranked = np.where(self.always, np.inf, np.where(self.allowed[candidates], scores, -np.inf))
        return np.argsort(-ranked, axis=-1, kind="stable")[..., : self.targets]

    def at_random(self, rng: np.random.Generator) -> Choice:
        optional = np.flatnonzero(self.allowed[self.required :].any(axis=1)) + self.required
        sets = np.r_[np.arange(self.required), rng.choice(optional, self.sets - self.required, replace=False)]
        return Choice(sets, self.best_targets(rng.random(self.allowed[sets].shape), sets))


class Exchange:
    """Improves a choice in place. No step lowers its worth, which is summed over the scenarios."""

    def __init__(
        self, scenarios: Sequence[Scenario], rules: Rules, answers_each: float, start: Choice
    ) -> None:
        self._scenarios = scenarios
        self._rules = rules
        self._answers_each = answers_each
        self.choice = start

    def sweep(self) -> None:
        """Offer each set's place to the other candidates, and to the set itself with other targets."""
        rules = self._rules
        sets, targets = self.choice
        scenarios = self._scenarios
        asked = self.choice.cells(scenarios[0].slopes.shape[:2]) * self._answers_each
        precisions = [scenario.prior + scenario.information(asked) for scenario in scenarios]
        shortlist, their_targets = self._shortlist(precisions)
        slopes = [scenario.slopes[shortlist[:, None], their_targets] for scenario in scenarios]
        for place in range(rules.sets):
            without = self._with(precisions, sets[place], targets[place], sign=-1)
            contenders = [sets[place]]
            if place >= rules.required and len(unused := np.flatnonzero(~np.isin(shortlist, sets))):
                promise = sum(
                    np.log1p(self._answers_each * scenario.leverage(precision, own).sum(axis=1))
                    for scenario, precision, own in zip(scenarios, without, slopes, strict=True)
                )
                finalists = unused[np.argsort(-np.take(promise, unused))[:_FINALISTS]]
                worths = self._worth(
                    self._with(without, shortlist[finalists, None], their_targets[finalists])
                )
                contenders.append(shortlist[finalists[worths.argmax()]])
            options = [
                (sets[place], targets[place]),
                *((candidate, self._targets(without, candidate)) for candidate in contenders),
            ]
            sets[place], targets[place] = max(
                options, key=lambda option: self._worth(self._with(without, *option))
            )
            precisions = self._with(without, sets[place], targets[place])

    def _shortlist(self, precisions: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rules = self._rules
        leverage = self._leverage(precisions, slice(len(rules.allowed)))
        targets = rules.best_targets(leverage, slice(None))
        usable = np.flatnonzero(rules.allowed.any(axis=1))
        promise = np.take_along_axis(leverage, targets, axis=1).sum(axis=1)[usable]
        shortlist = usable[np.argsort(-promise)[: max(_LEAST_SHORTLIST, _SHORTLIST_FOR_A_SET * rules.sets)]]
        return shortlist, targets[shortlist]

    def _targets(self, precisions: Sequence[np.ndarray], candidate: int) -> np.ndarray:
        """Choose a few at a time, since many of a set's targets tell the same thing."""
        rules = self._rules
        chosen = np.empty(0, np.intp)
        for count in np.unique(np.linspace(0, rules.targets, _TARGET_BATCHES + 1).round().astype(int))[1:]:
            scores = self._leverage(self._with(precisions, candidate, chosen), candidate)
            scores[chosen] = np.inf
            chosen = rules.best_targets(scores, candidate)[:count]
        return chosen

    def _leverage(self, precisions: Sequence[np.ndarray], candidates: int | slice) -> np.ndarray:
        pairs = zip(self._scenarios, precisions, strict=True)
        return np.sum(
            [scenario.leverage(precision, scenario.slopes[candidates]) for scenario, precision in pairs],
            axis=0,
        )

    def _with(
        self, precisions: Sequence[np.ndarray], sets: np.ndarray | int, targets: np.ndarray, sign: int = 1
    ) -> list[np.ndarray]:
        """Add a set's answers to each scenario's precision. Several sets give a stack of precisions."""
        added = [scenario.slopes[sets, targets].astype(float) for scenario in self._scenarios]
        added = [own.reshape(*own.shape[:-3], own.shape[-3] * own.shape[-2], own.shape[-1]) for own in added]
        return [
            precision + sign * self._answers_each * (own.swapaxes(-1, -2) @ own)
            for precision, own in zip(precisions, added, strict=True)
        ]

    def _worth(self, precisions: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(self._scenarios, precisions, strict=True)
        return np.sum([scenario.worth(precision) for scenario, precision in pairs], axis=0)
