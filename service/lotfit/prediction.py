"""What the learner makes of one set of examples."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.learners import Learner
from lotfit.model.extensions import members_from_words
from lotfit.model.grammar.trees import Describer
from lotfit.model.learner import Noise, example_counts, generalise, log_likelihoods, normalise
from lotfit.model.responses import ExampleSet
from lotfit.model.space import Space, unique_rows
from lotfit.reading import parse_examples


@dataclass(frozen=True, eq=False)
class Prediction:
    """`hypotheses` lists the most probable, and `generalisation` has q and P(yes) for each target.

    Under a fit both are at its MAP, and `generalisation` also has a 90% posterior interval for P(yes).
    """

    examples: ExampleSet
    grammar: str
    alpha: float
    lapse: float
    guess: float
    hypotheses: pd.DataFrame
    generalisation: pd.DataFrame

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the best hypotheses and the generalisation, in the format that the file's name ends in."""
        from lotfit.report import plot_prediction

        plot_prediction(self, path)


def predict(
    learner: Learner, given: str | int | Iterable[int], top: int, draws: Iterable[Learner] = ()
) -> Prediction:
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}, but should be 1 or more.")
    text = (
        " ".join(map(str, given))
        if isinstance(given, Iterable) and not isinstance(given, str)
        else str(given)
    )
    examples = parse_examples(text, learner.grammar.domain)
    space = learner.space_for([examples])

    def generalised(theta: np.ndarray, noise: Noise) -> np.ndarray:
        return generalise(space.terms, theta, noise.alpha, [examples])[0]

    q = generalised(learner.theta, learner.noise)
    curve = pd.DataFrame({"target": np.arange(1, len(q) + 1), "q": q, "p_yes": learner.noise.p_yes(q)})
    if drawn := [each.noise.p_yes(generalised(each.theta, each.noise)) for each in draws]:
        curve["p_q05"], curve["p_q95"] = np.quantile(drawn, [0.05, 0.95], axis=0)
    return Prediction(
        examples, learner.grammar.name, *learner.noise, _best(learner, space, examples, top), curve
    )


def _best(learner: Learner, space: Space, examples: ExampleSet, top: int) -> pd.DataFrame:
    domain = space.grammar.domain
    words, extension = unique_rows(space.words)
    members = members_from_words(words, domain)
    log_likelihood = log_likelihoods(members, example_counts([examples], domain), learner.noise.alpha)[
        0, extension
    ]
    log_prior = space.log_prior(learner.theta)
    posterior = normalise((log_prior + log_likelihood)[None], [examples])[0]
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
