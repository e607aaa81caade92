"""What a model infers from a stimulus or a sequence, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs, Learner, log_extension_prior, normalise
from lotfit.model.choices import UNLABELLED
from lotfit.model.evidence.examples import Examples
from lotfit.model.evidence.labels import Labels
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.trees import Describer
from lotfit.model.predictor import Predictor
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.stimuli import ExampleSet, Scene
from lotfit.model.universe import Universe


def generalisation(
    predictor: Predictor, estimates: np.ndarray, draws: Sequence[np.ndarray], cells: tuple
) -> pd.DataFrame:
    """Return q and the chance of each choice in these cells, with a 90% interval over any `draws`."""
    q, p = predictor.people(estimates).q_and_p()
    choices = predictor.model.universe.choices
    columns = {"q": q, "p_yes" if choices.bits == 1 else "probability": p}
    if draws:
        columns["p_q05"], columns["p_q95"] = np.quantile(
            [predictor.people(draw).q_and_p()[1] for draw in draws], [0.05, 0.95], axis=0
        )
    stimulus, target = (index.repeat(choices.bits) for index in cells)
    named = predictor.model.universe.cell_columns(predictor.stimuli, stimulus, target + 1)
    if "sequence" in named and named["sequence"].nunique() == 1:
        named = named.drop(columns="sequence")
    if choices.bits > 1:
        named["choice"] = choices.names * len(cells[0])
    rows = named.assign(**{name: grid[cells].ravel() for name, grid in columns.items()})
    if sequences := predictor.model.universe.sequences:
        label = sequences.shown.label[sequences.inputs_of(predictor.stimuli)[cells]]
        chances = choices.completed(p[cells].reshape(-1, choices.bits))[np.arange(len(label)), label]
        rows["p_correct"] = np.where(label == UNLABELLED, np.nan, chances).repeat(choices.bits)
    return rows


def with_columns_for_inputs(rows: pd.DataFrame) -> pd.DataFrame:
    """Spread the dictionaries that describe inputs over a column for each feature, as a file has them."""
    for at, name in enumerate(rows.columns):
        if isinstance(rows[name].iloc[0], dict):
            features = pd.DataFrame(rows[name].tolist(), dtype=object)
            features.columns = [f"{name}.{own}" if own in rows and own != name else own for own in features]
            return pd.concat([rows.iloc[:, :at], features, rows.iloc[:, at + 1 :]], axis=1)
    return rows


def leading_hypotheses(space: Space, learner: Learner, scenes: Sequence[Scene], top: int) -> pd.DataFrame:
    """Rank the hypotheses before each scene, in a space that has one for each extension."""
    beliefs = Beliefs(space.grammar.universe, scenes, [(space.terms, np.arange(len(scenes)))], learner)
    hypothesis_of = np.argsort(unique_rows(space.words)[1])
    records = []
    for (row,), _, (posterior,) in beliefs.posteriors():
        some = np.argpartition(-posterior, min(top, len(posterior)) - 1)[:top]
        best = some[np.lexsort((hypothesis_of[some], -posterior[some].round(12)))]
        ranked = enumerate(best[posterior[best] > 0], 1)
        records += [(*scenes[row].code, rank, hypothesis_of[at], posterior[at]) for rank, at in ranked]
    return pd.DataFrame(records, columns=["scene", "rank", "hypothesis", "posterior"])


def final_hypotheses(space: Space, universe: Universe, learner: Learner, top: int) -> pd.DataFrame:
    """Rank the hypotheses after each of the universe's sequences. The space may have been made for others."""
    labels = universe.evidence
    assert isinstance(labels, Labels)
    sequences = labels.sequences
    terms = space.terms
    log_prior = log_extension_prior(terms, learner)
    hypothesis = np.argsort(unique_rows(space.words)[1])
    describe = Describer(space.grammar)
    ranked = {}
    for sequence, name in enumerate(sequences.names):
        span = sequences.span(sequence)
        after_all = sequences.step[span][-1:] + 1
        log_likelihoods = labels.log_likelihoods(terms, sequence, after_all, learner.values)
        if np.isinf(log_likelihoods).all():
            raise InputError(
                "No hypothesis agrees with all the labels, which alpha 1 demands. Use a lower alpha."
            )
        (posterior,) = normalise(log_likelihoods + log_prior, universe, [Scene(sequences.scene[span][-1])])
        best = np.argsort(-posterior, kind="stable")[: min(top, np.count_nonzero(posterior))]
        columns = {
            "expression": list(map(describe, space.trees(hypothesis[best].tolist()))),
            "errors": labels.errors(terms, span)[:, best].sum(axis=0),
            "prior": np.exp(log_prior[best]),
            "likelihood": np.exp(log_likelihoods[0, best]),
            "posterior": posterior[best],
        }
        ranked[name] = pd.DataFrame(columns)
    return pd.concat(ranked, names=["sequence"]).reset_index(0, drop=len(ranked) == 1).reset_index(drop=True)


def best_hypotheses(space: Space, learner: Learner, stimulus: ExampleSet, top: int) -> pd.DataFrame:
    universe = space.grammar.universe
    words, extension = unique_rows(space.words)
    members = members_from_words(words, universe.size)
    log_likelihood = Examples().log_likelihoods(members, [stimulus], learner.values)[0, extension]
    log_prior = space.log_prior(learner.theta)
    if (exponent := learner.values["prior_exponent"]) != 1:
        # An extension's mass is raised to the exponent, and its trees keep their shares of it.
        log_prior += (exponent - 1) * np.log(space.terms.extension_mass(learner.theta))[extension]
    posterior = normalise((log_prior + log_likelihood)[None], universe, [stimulus])[0]
    best = np.argsort(-posterior, kind="stable")[: min(top, np.count_nonzero(posterior))]
    columns = {
        "expression": list(map(Describer(space.grammar), space.trees(best.tolist()))),
        "size": members[extension[best]].sum(axis=1),
        "prior": np.exp(log_prior[best]),
        "likelihood": np.exp(log_likelihood[best]),
        "posterior": posterior[best],
        "members": [tuple((np.flatnonzero(row) + 1).tolist()) for row in members[extension[best]]],
    }
    return pd.DataFrame(columns)
