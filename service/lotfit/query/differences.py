"""The difference between two fits' estimates, with participant-clustered intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from lotfit.errors import InputError
from lotfit.query.results import FitResults

DEFAULT_LEVEL = 0.95


def difference(fits: Sequence[FitResults], level: float) -> pd.DataFrame:
    """Return the first fit's means minus the second's, with intervals at `level` that are over participants.

    An id that occurs in both fits is taken as one person, whose influences on the two are subtracted, and so
    partly cancel. If two people merely share an id, their influences are unrelated and nothing cancels.
    """
    if not 0 < level < 1:
        raise InputError(f"level is {level!r}, but should lie between 0 and 1.")
    if len(fits) != 2:
        raise InputError(f"A difference is between two fits, not {len(fits)}.")
    first, second = fits
    summaries = first.summary(), second.summary()
    names = summaries[0][["nonterminal", "rule"]]
    (one, own_variance), (other, other_variance) = (_influence(fit, len(names)) for fit in (first, second))
    if not names.equals(summaries[1][["nonterminal", "rule"]]):
        raise InputError("The two fits estimate different rules or parameters, so they have no difference.")
    influence = one.sub(other, fill_value=0).to_numpy()
    error = np.sqrt((influence**2).sum(axis=0) + own_variance + other_variance)
    reach = scipy.special.stdtrit(min(len(one), len(other)) - 1, (1 + level) / 2) * error
    means = {"first": summaries[0]["mean"], "second": summaries[1]["mean"]}
    gap = means["first"] - means["second"]
    return names.assign(**means, difference=gap, clustered_se=error, low=gap - reach, high=gap + reach)


def difference_note(level: float) -> str:
    return (
        f"The {100 * level:g}% intervals are over participants, and not corrected for multiple comparisons."
    )


def _influence(fit: FitResults, estimates: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return each participant's influence on each estimate, and the variance that is due to no one."""
    arrays = fit.arrays()
    if "influence" not in arrays:
        raise InputError(f"{fit.name!r} has too few participants for an interval over participants.")
    # The summary's rows come first, before those of classes or of how people vary.
    influence = pd.DataFrame(arrays["influence"][:, :estimates], index=arrays["participants"].tolist())
    return influence, arrays["prior_variance"][:estimates]
