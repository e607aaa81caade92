"""What a model infers from one stimulus, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.model.beliefs import Learner, normalise
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.trees import Describer
from lotfit.model.predictor import Predictor
from lotfit.model.space.hypotheses import Space, unique_rows
from lotfit.model.trials import Stimulus


def generalisation(predictor: Predictor, estimates: np.ndarray, draws: Sequence[np.ndarray]) -> pd.DataFrame:
    """Return q and P(yes) for each target, with a 90% interval over the `draws` if there are any."""
    (q,), (p_yes,) = predictor.people(estimates).q_and_p_yes()
    curve = pd.DataFrame({"target": np.arange(1, len(q) + 1), "q": q, "p_yes": p_yes})
    if draws:
        drawn = [predictor.p_yes(each)[0] for each in draws]
        curve["p_q05"], curve["p_q95"] = np.quantile(drawn, [0.05, 0.95], axis=0)
    return curve


def best_hypotheses(space: Space, learner: Learner, stimulus: Stimulus, top: int) -> pd.DataFrame:
    universe, (words, extension) = space.grammar.universe, unique_rows(space.words)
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
        "members": list(map(universe.list_members, members[extension[best]])),
    }
    return pd.DataFrame(columns)
