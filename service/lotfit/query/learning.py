"""What a model infers from a stimulus or a sequence, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.beliefs import Beliefs, Learner, log_extension_prior, normalise
from lotfit.model.evidence.labels import Labels
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.trees import Describer
from lotfit.model.predictor import Predictor
from lotfit.model.sequences import UNLABELLED, Sequences
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.trials import Stimulus
from lotfit.model.universe.objects import Objects


def generalisation(
    predictor: Predictor, estimates: np.ndarray, draws: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """Return grids of q and P(yes), with a 90% interval over the `draws` if there are any."""
    grids = dict(zip(("q", "p_yes"), predictor.people(estimates).q_and_p_yes(), strict=True))
    if draws:
        grids["p_q05"], grids["p_q95"] = np.quantile(list(map(predictor.p_yes, draws)), [0.05, 0.95], axis=0)
    return grids


def leading_hypotheses(space: Space, learner: Learner, scenes: Sequence[Stimulus], top: int) -> pd.DataFrame:
    """Rank the hypotheses before each scene, in a space that has one for each extension."""
    beliefs = Beliefs(space.grammar.universe, scenes, [(space.terms, np.arange(len(scenes)))], learner)
    hypothesis_of, records = np.argsort(unique_rows(space.words)[1]), []
    for (row,), _, (posterior,) in beliefs.posteriors():
        some = np.argpartition(-posterior, min(top, len(posterior)) - 1)[:top]
        best = some[np.lexsort((hypothesis_of[some], -posterior[some].round(12)))]
        ranked = enumerate(best[posterior[best] > 0], 1)
        records += [(*scenes[row], rank, hypothesis_of[each], posterior[each]) for rank, each in ranked]
    return pd.DataFrame(records, columns=["scene", "rank", "hypothesis", "posterior"])


def final_hypotheses(space: Space, objects: Objects, learner: Learner, top: int) -> pd.DataFrame:
    """Rank the hypotheses as they stand after the last trial of the only sequence."""
    sequences, thing, terms = objects.sequences, objects.evidence.thing, space.terms
    further = [0, sequences.step[-1] + 1, 1, 0, UNLABELLED]
    table = np.vstack([np.column_stack(sequences.shown._replace(trial=sequences.step)), further])
    longer = Labels(Sequences.of_table(sequences.features, sequences.names, table), np.append(thing, 0))
    ((_, _, log_likelihoods),) = longer.weigh(terms, longer.sequences.stimuli[-1:], learner.values)
    log_prior = log_extension_prior(terms, learner)
    if np.isinf(log_likelihoods).all():
        raise InputError(
            "No hypothesis agrees with all the labels, which alpha 1 demands. Use a lower alpha."
        )
    (posterior,) = normalise(log_likelihoods + log_prior, objects, sequences.stimuli[-1:])
    best = np.argsort(-posterior, kind="stable")[: min(top, np.count_nonzero(posterior))]
    labels, trees = (
        sequences.shown.label[:, None],
        space.trees(np.argsort(unique_rows(space.words)[1])[best].tolist()),
    )
    columns = {
        "expression": list(map(Describer(space.grammar), trees)),
        "errors": ((terms.answers(thing)[:, best] != labels) & (labels != UNLABELLED)).sum(axis=0),
        "prior": np.exp(log_prior[best]),
        "likelihood": np.exp(log_likelihoods[0, best]),
        "posterior": posterior[best],
    }
    return pd.DataFrame(columns)


def best_hypotheses(space: Space, learner: Learner, stimulus: Stimulus, top: int) -> pd.DataFrame:
    universe, (words, extension) = space.grammar.numbers, unique_rows(space.words)
    members = members_from_words(words, universe.size)
    log_likelihood = universe.evidence.log_likelihoods(members, [stimulus], learner.values)[0, extension]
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
        "members": [tuple((np.flatnonzero(each) + 1).tolist()) for each in members[extension[best]]],
    }
    return pd.DataFrame(columns)
