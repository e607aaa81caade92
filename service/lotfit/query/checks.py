"""Posterior predictive checks: the data beside replicates that are simulated from a fit's draws."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lotfit.model.choices import UNLABELLED
from lotfit.model.observations import Observations, sum_rows
from lotfit.model.predictor import Predictor
from lotfit.model.sittings import Sittings
from lotfit.query.draws import thinned
from lotfit.query.patterns import Patterns
from lotfit.text import counted

REPLICATES = 60
# A check is flagged if the data lie more than this many of the replicates' standard deviations from them.
FLAG_AT = 3.0
# In a large space, several replicates share a draw. The work is counted in stimuli times extensions.
_FEWEST_DRAWS = 6
_WORK = 20_000_000

NOTHING_FLAGGED = "No check is flagged: in these respects the data are like the model's replicates."
_MEANINGS = {
    "cell_spread": "the root mean square distance of cells from their predictions",
    "participant_spread": "the standard deviation of participants' mean answers, each of several choices "
    "counting as its predicted chance",
    "within_set_agreement": "the correlation between the errors of one person's answers to a set or trial",
    "within_set_pattern": "the mean square of that correlation, over pairs of targets",
    "yes_rate": "the mean answer after so many positive examples",
    "early_accuracy": "the agreement of answers with labels in the first third of each sequence",
    "late_accuracy": "that agreement in the rest of each sequence",
}


class Statistic(NamedTuple):
    """`above` and `below` say what it means if the data lie far above the replicates, or far below."""

    check: str
    n_examples: int | None
    above: str
    below: str


_CELLS = Statistic(
    "cell_spread",
    None,
    "Cells lie further from their predictions than chance explains, so the model misses some of what people "
    "make of the {evidence}. See `lotfit evaluate --worst 20`, and try another grammar.",
    "Cells lie closer to their predictions than chance allows, so the model takes people to be noisier, or "
    "more unlike, than they are.",
)
_PEOPLE = Statistic(
    "participant_spread",
    None,
    "Participants differ in {rate} more than the model allows. See --vary and --classes.",
    "Participants differ in {rate} less than the model expects.",
)
_AGREEMENT = Statistic(
    "within_set_agreement",
    None,
    "One person's answers to a {shown} go together more than the model allows, as if each had settled on "
    "a hypothesis or a standard of their own. See {sample}--vary and --classes.",
    "One person's answers to a {shown} go together less than the model expects.",
)
_PATTERN = Statistic(
    "within_set_pattern",
    None,
    "One person's answers to a {shown} form a pattern that the model does not expect, as if each had a "
    "hypothesis of their own. See {sample}--vary and --classes, or another grammar if cell_spread is "
    "flagged too.",
    "One person's answers to a {shown} form less of a pattern than the model expects.",
)


def check_fit(predictor: Predictor, draws: np.ndarray, data: Observations) -> pd.DataFrame:
    """Return a row for each check. `draws` has shape (chains, draws, estimates). The result never varies."""
    measure = _Measures(data)
    rng = np.random.default_rng(0)
    work = len(data.stimuli) * len(predictor.spaces[0][0].words) * predictor.model.population.effort
    chosen = thinned(draws, int(np.clip(_WORK // work, _FEWEST_DRAWS, REPLICATES)))
    observed = []
    replicated = []
    nobody = np.zeros(len(data.total), bool)
    for estimates, own in zip(chosen, np.array_split(range(REPLICATES), len(chosen)), strict=True):
        people = predictor.people(estimates)
        p = data.in_rows(people.q_and_p()[1])
        observed += [measure(data.yes, p)] * len(own)
        replicated += [measure(people.simulate(data.trials, data.participants, nobody, rng), p) for _ in own]
    columns = zip(measure.statistics, np.transpose(observed), np.transpose(replicated), strict=True)
    evidence = data.universe.evidence
    words = {
        "rate": "mean rating" if data.are_ratings else data.universe.choices.rate,
        "sample": "" if data.are_ratings else "--decision sample, ",
        "shown": evidence.stimulus_noun,
        "evidence": evidence.name,
    }
    return pd.DataFrame([_judge(*column, words) for column in columns]).astype({"n_examples": "Int64"})


def legend(checks: pd.DataFrame) -> str:
    """Say what these checks measure, and when one is flagged."""
    meanings = " ".join(f"{name} is {_MEANINGS[name]}." for name in checks["check"].unique())
    return (
        f"{meanings} A check is flagged if the data lie over {FLAG_AT:g} standard deviations from "
        f"{REPLICATES} replicates, which are simulated from the posterior."
    )


def _judge(
    statistic: Statistic, observed: np.ndarray, replicated: np.ndarray, words: dict[str, str]
) -> dict[str, Any]:
    gaps = observed - replicated
    low, high = np.quantile(replicated, [0.05, 0.95])
    # With few answers a statistic takes few values, and all replicates may agree by chance.
    is_flagged = bool(abs(gaps.mean()) > FLAG_AT * gaps.std(ddof=1) > 0)
    finding = (statistic.above if gaps.mean() > 0 else statistic.below).format(**words)
    return {
        "check": statistic.check,
        "n_examples": statistic.n_examples,
        "observed": observed.mean(),
        "replicated": replicated.mean(),
        "q05": low,
        "q95": high,
        "flagged": is_flagged,
        "finding": finding if is_flagged else None,
    }


class _Measures:
    """Works out each of the `statistics` that these data allow, from answers to their trials."""

    def __init__(self, data: Observations) -> None:
        self._data = data
        self._cell = np.unique(data.cell, return_inverse=True)[1]
        self._cell_totals = np.bincount(self._cell, data.total)
        self._rates = _RATES[data.universe.evidence.name](data)
        self._has_people = len(data.participants) > 1
        self._sitting = Sittings.of(data.stimulus, data.participant.clip(min=0)).of_row
        self._partners = np.bincount(self._sitting) - 1
        self._has_pairs = bool(data.participants and self._partners.any())
        self._rate_totals = np.bincount(self._rates.group, data.total)
        self._person_totals = np.bincount(data.participant.clip(min=0))
        self.statistics = [_CELLS, *[_PEOPLE] * self._has_people, *[_AGREEMENT] * self._has_pairs]
        self._patterns = Patterns(data)
        self.statistics += [_PATTERN] * bool(self._patterns.count)
        self.statistics += self._rates.statistics

    def __call__(self, answers: np.ndarray, p: np.ndarray) -> list[float]:
        data = self._data
        choices = data.universe.choices
        hits = choices.hits(answers, data.total)
        errors = hits - data.total[:, None] * p
        # The root mean square, over responses, of their cell's share of each choice less its prediction.
        spread = np.sqrt(
            (sum_rows(self._cell, errors) ** 2 / self._cell_totals[:, None]).sum() / data.total.sum()
        )
        counted = np.take_along_axis(
            choices.completed(hits, data.total), self._rates.choice[:, None], axis=1
        )[:, 0]
        rates = (np.bincount(self._rates.group, counted) / self._rate_totals)[: len(self._rates.statistics)]
        direction = choices.direction(p)
        return [
            spread,
            *self._of_people((hits * direction).sum(axis=1), (errors * direction).sum(axis=1)),
            *rates,
        ]

    def _of_people(self, answers: np.ndarray, excess: np.ndarray) -> Iterator[float]:
        if self._has_people:
            yield (np.bincount(self._data.participant, answers) / self._person_totals).std(ddof=1)
        if self._has_pairs:
            # The correlation between the errors of two answers in one sitting.
            squares = excess @ excess
            products = (np.bincount(self._sitting, excess) ** 2).sum() - squares
            yield products / (self._partners @ (self._partners + 1)) / max(squares / len(excess), 1e-12)
        if self._patterns.count:
            yield self._patterns(excess)


class _Rates(NamedTuple):
    """Each statistic is the share of a group of rows that gives the `choice` of each row.

    The rows of any further group count for nothing.
    """

    statistics: list[Statistic]
    group: np.ndarray
    choice: np.ndarray


def _yes_rates(data: Observations) -> _Rates:
    lengths, length = np.unique(data.universe.groupings(data.stimuli)["n_examples"], return_inverse=True)
    wording = "After %s, people's {rate} is %s than the model's. See --size-exponent."
    statistics = [
        Statistic(
            "yes_rate", count, *(wording % (counted(count, "example"), side) for side in ("higher", "lower"))
        )
        for count in lengths.tolist()
    ]
    return _Rates(statistics, length[data.stimulus], np.ones(len(data.total), int))


def _accuracies(data: Observations) -> _Rates:
    sequences = data.universe.sequences
    assert sequences, "labels come in sequences"
    objects = sequences.inputs_of(data.stimuli)[data.stimulus, data.target - 1]
    shown = sequences.shown
    trials = np.bincount(shown.sequence, sequences.target == 1)[shown.sequence[objects]]
    stage = np.where(shown.label[objects] == UNLABELLED, 2, 3 * sequences.step[objects] >= trials)
    stages, group = np.unique(stage, return_inverse=True)
    wording = "%s in a sequence, people are %s accurate than the model. See --decay and --guess exemplar."
    statistics = [
        Statistic(f"{when.lower()}_accuracy", None, wording % (when, "more"), wording % (when, "less"))
        for at, when in enumerate(["Early", "Late"])
        if at in stages
    ]
    return _Rates(statistics, group, shown.label[objects].clip(min=0))


_RATES = {"examples": _yes_rates, "labels": _accuracies}
