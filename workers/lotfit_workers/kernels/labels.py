"""Posterior mass after the labels of a sequence's earlier trials. A lane is a hypothesis here.

A *question* belongs to one trial. It asks for the total mass, and for that on each object of the scene. It
may first weigh each hypothesis by its answers, which gives the likelihood of someone who answers from one
alone. An *object* here is one bit of an input that is shown, and its label is what is demanded of that bit.
With many choices it is a whole input instead. Its bit is then that of its label, and it has a column for each
choice, to which a hypothesis adds by its `outputs`.
"""

from typing import Any, NamedTuple

import numpy as np

from lotfit_workers.kernels.compiling import inlined, kernel, pointers
from lotfit_workers.kernels.lanes import LANES, at_least, choose, exp, load, spread, store, total

# Smaller products would be subnormal, and slow.
_LEAST_LOG = -600.0


class Hypotheses(NamedTuple):
    """Those that each sequence is summed over. Sequence s has the blocks of `prior` from s * stride."""

    # For each row and block, a bit for each lane's answer. Object o has the row `row[o]`.
    answers: np.ndarray
    row: np.ndarray
    # With many choices, each hypothesis's choice, or `choices` for none. Object o has the row `given[o]`.
    outputs: np.ndarray
    given: np.ndarray
    prior: np.ndarray
    log_prior_slope: np.ndarray
    blocks: int
    stride: int


class Questions(NamedTuple):
    """Sequence s has the questions edges[s]:edges[s + 1], in the order of their trials."""

    edges: np.ndarray
    # The first object of each sequence, and each object's trial, from 0, and label, or -1 if it has none.
    start: np.ndarray
    step: np.ndarray
    label: np.ndarray
    # The first object of each question's scene, and the number of them.
    first: np.ndarray
    size: np.ndarray
    # With shape (questions, targets): what it counts that a hypothesis holds an object, and that it does not.
    if_inside: np.ndarray
    if_outside: np.ndarray
    # The results or else their slopes, with shape (questions, targets + 1). The last column is the total.
    mass: np.ndarray
    # By age: a label's weight, and its slope in the decay.
    fading: np.ndarray
    fading_slope: np.ndarray
    # Scratch, for one sequence: each trial's errors, and the lanes of each result.
    errors: np.ndarray
    sums: np.ndarray
    targets: int
    # It is 0 unless there are many.
    choices: int
    fades: bool
    is_weighted: bool
    # The log of the likelihood that a flawless hypothesis is given.
    headroom: float


@inlined
def _answers(some: Any, shown: int, block: int) -> Any:
    return some.answers[some.row[shown] * some.blocks + block]


@inlined
def _count_errors(some: Any, asked: Any, sequence: int, block: int) -> None:
    """Row t + 1 gets the errors of trial t. If labels do not fade, it gets those of all trials so far."""
    counted = spread(0.0)
    store(asked.errors, 0, counted)
    for shown in range(asked.start[sequence], asked.first[asked.edges[sequence + 1] - 1]):
        if asked.label[shown] >= 0:
            counted = counted + choose(_answers(some, shown, block) ^ -asked.label[shown], 1.0, 0.0)
        if asked.step[shown + 1] != asked.step[shown]:
            store(asked.errors, asked.step[shown] + 1, counted)
            if asked.fades:
                counted = spread(0.0)


@inlined
def _faded(asked: Any, weights: Any, step: int) -> Any:
    if not asked.fades:
        return load(asked.errors, step)
    faded = spread(0.0)
    for earlier in range(step):
        faded = faded + load(asked.errors, earlier + 1) * weights[step - earlier]
    return faded


@inlined
def _by_output(
    some: Any, asked: Any, shown: int, block: int, columns: Any, first: int, if_none: float
) -> Any:
    """Return for each lane the entry of its choice, among those of `columns` from the `first`."""
    outputs = (some.given[shown] * some.blocks + block) * LANES
    for lane in range(LANES):
        choice = some.outputs[outputs + lane]
        entry = columns[first + min(choice, asked.choices - 1)]
        asked.sums[lane] = entry if choice < asked.choices else if_none
    return load(asked.sums, 0)


@inlined
def _add_by_output(some: Any, asked: Any, question: int, block: int, term: Any) -> None:
    store(asked.sums, 0, term)
    first = question * (asked.targets + 1)
    asked.mass[first + asked.targets] += total(term)
    for place in range(asked.size[question]):
        outputs = (some.given[asked.first[question] + place] * some.blocks + block) * LANES
        for lane in range(LANES):
            choice = some.outputs[outputs + lane]
            if choice < asked.choices:
                asked.mass[first + place * asked.choices + choice] += asked.sums[lane]


@inlined
def _weighed(some: Any, asked: Any, question: int, block: int, joint: Any) -> Any:
    if asked.is_weighted and asked.choices:
        for place in range(asked.size[question]):
            at = question * asked.targets + place * asked.choices
            shown = asked.first[question] + place
            joint = joint * _by_output(some, asked, shown, block, asked.if_inside, at, asked.if_outside[at])
    elif asked.is_weighted:
        for place in range(asked.size[question]):
            at = question * asked.targets + place
            answers = _answers(some, asked.first[question] + place, block)
            joint = joint * choose(answers, asked.if_inside[at], asked.if_outside[at])
    return joint


@kernel
def sum_mass(hypotheses: Hypotheses, questions: Questions, first: int, end: int, log_ratio: float) -> None:
    """Fill in the `mass` of these sequences. An error multiplies a likelihood by exp(log_ratio)."""
    some = pointers(hypotheses)
    asked = pointers(questions)
    columns = asked.targets + 1
    for sequence in range(first, end):
        begin = asked.edges[sequence]
        stop = asked.edges[sequence + 1]
        for row in range((stop - begin) * columns):
            if asked.choices:
                asked.mass[begin * columns + row] = 0.0
            else:
                store(asked.sums, row, 0.0)
        for block in range(some.blocks):
            _count_errors(some, asked, sequence, block)
            prior = load(some.prior, sequence * some.stride + block)
            step = -1
            joint = spread(0.0)
            for question in range(begin, stop):
                shown = asked.first[question]
                row = (question - begin) * columns
                if asked.step[shown] != step:
                    step = asked.step[shown]
                    joint = prior * exp(
                        at_least(_faded(asked, asked.fading, step) * log_ratio + asked.headroom, _LEAST_LOG)
                    )
                term = _weighed(some, asked, question, block, joint)
                if asked.choices:
                    _add_by_output(some, asked, question, block, term)
                    continue
                store(asked.sums, row + asked.targets, load(asked.sums, row + asked.targets) + term)
                for place in range(asked.size[question]):
                    inside = choose(_answers(some, shown + place, block), term, 0.0)
                    store(asked.sums, row + place, load(asked.sums, row + place) + inside)
        for row in range(0 if asked.choices else (stop - begin) * columns):
            asked.mass[begin * columns + row] = total(load(asked.sums, row))


@kernel
def pull_back(
    hypotheses: Hypotheses, questions: Questions, first: int, end: int, log_ratio: float
) -> tuple[float, float]:
    """Take slopes in `mass`, and add to `log_prior_slope`. Return those in log_ratio and in the decay."""
    some = pointers(hypotheses)
    asked = pointers(questions)
    in_ratio = spread(0.0)
    in_decay = spread(0.0)
    for sequence in range(first, end):
        for block in range(some.blocks):
            _count_errors(some, asked, sequence, block)
            own = sequence * some.stride + block
            step = -1
            joint = spread(0.0)
            faded = spread(0.0)
            fading = spread(0.0)
            in_prior = spread(0.0)
            for question in range(asked.edges[sequence], asked.edges[sequence + 1]):
                shown = asked.first[question]
                row = question * (asked.targets + 1)
                if asked.step[shown] != step:
                    step = asked.step[shown]
                    faded = _faded(asked, asked.fading, step)
                    fading = _faded(asked, asked.fading_slope, step)
                    joint = load(some.prior, own) * exp(
                        at_least(faded * log_ratio + asked.headroom, _LEAST_LOG)
                    )
                slope = spread(asked.mass[row + asked.targets])
                for place in range(asked.size[question]):
                    if asked.choices:
                        at = row + place * asked.choices
                        slope = slope + _by_output(some, asked, shown + place, block, asked.mass, at, 0.0)
                    else:
                        answers = _answers(some, shown + place, block)
                        slope = slope + choose(answers, asked.mass[row + place], 0.0)
                slope = slope * _weighed(some, asked, question, block, joint)
                in_prior = in_prior + slope
                in_ratio = in_ratio + slope * faded
                in_decay = in_decay + slope * fading
            store(some.log_prior_slope, own, load(some.log_prior_slope, own) + in_prior)
    return total(in_ratio), total(in_decay) * log_ratio
