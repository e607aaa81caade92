"""Say which estimates the data do not identify, and why."""

import numpy as np

from lotfit.query.draws import thinned
from lotfit_workers.inference.components import Components

AT_THE_LIMIT = "set by the limit on recursion, not by the data"
_CONFOUNDED = -0.8
_UNINFORMED = 0.75


def flags_of(layout: Components, posterior: np.ndarray, is_at_limit: np.ndarray) -> list[str | None]:
    """Return a flag or None for each reported estimate. `posterior` has shape (chains, draws, estimates)."""
    found = zip(_flags(layout, posterior), is_at_limit, strict=True)
    flags = [AT_THE_LIMIT if is_limited else flag for flag, is_limited in found]
    # The mean over classes has a flag only if every class has it.
    labelled = [
        (label._replace(class_=None), flag) for label, flag in zip(layout.model.labels, flags, strict=True)
    ]
    in_classes = [
        {flag for label, flag in labelled if label == mean} for mean in layout.model.population.derived
    ]
    return [*(own.pop() if len(own) == 1 else None for own in in_classes), *flags]


def _resembles_prior(layout: Components, draws: np.ndarray) -> np.ndarray:
    """Say for each estimate whether its draws, of shape (draws, estimates), are much like its prior's."""
    component = layout.of_estimate
    compared = draws.copy()
    total = layout.group_sums(layout.shapes, unbounded=1.0)[component]
    prior_mean = (layout.shapes / layout.multiplicity)[component] / total
    prior_sd = np.sqrt(prior_mean * (1 - prior_mean) / (total + 1))
    for position in np.flatnonzero(~layout.is_normalised[component]):
        prior_mean[position], prior_sd[position] = layout.unbounded[component[position]].log_moments
        if layout.is_effect[position]:
            rules = np.count_nonzero(layout.group == layout.group[component[position]])
            prior_sd[position] *= np.sqrt(1 - (rules > 1) / rules)
        else:
            compared[:, position] = np.log(draws[:, position])
    is_as_wide = compared.std(axis=0) > _UNINFORMED * prior_sd
    return is_as_wide & (np.abs(compared.mean(axis=0) - prior_mean) < prior_sd / 2)


def _flags(layout: Components, all_draws: np.ndarray) -> list[str | None]:
    draws = thinned(all_draws, 4000)
    component = layout.of_estimate
    group = layout.group[component]
    names = [label.name for label in layout.model.labels]
    like_prior = _resembles_prior(layout, draws)
    with np.errstate(all="ignore"):
        opposed = np.atleast_2d(np.corrcoef(draws.T)) < _CONFOUNDED if len(names) else np.empty((0, 0))
    flags: list[str | None] = []
    for one in range(len(names)):
        twins = [
            names[other]
            for other in np.flatnonzero(group == group[one]).tolist()
            if other != one
            and (
                component[one] == component[other]
                or opposed[one, other]
                and not layout.is_effect[one]
                and _trade_off(draws[:, [one, other]])
            )
        ]
        uninformed = "not informed by the data" if like_prior[one] else None
        flags.append(f"cannot be told from {', '.join(twins)}" if twins else uninformed)
    return flags


def _trade_off(pair: np.ndarray) -> bool:
    """Two rules with nearly all the probability must correlate negatively, so set them against the rest."""
    rest = 1 - pair.sum(axis=1, keepdims=True)
    return bool(rest.min() > 1e-9 and np.corrcoef((pair / rest).T)[0, 1] < _CONFOUNDED)
