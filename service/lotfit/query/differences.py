"""The difference between two fits' estimates, with participant-clustered intervals."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from lotfit.errors import InputError


class Estimates(NamedTuple):
    """A fit's summary, with each participant's influence on each estimate."""

    summary: pd.DataFrame
    participants: list[str]
    influence: np.ndarray  # (participants, estimates)
    prior_variance: np.ndarray

    @classmethod
    def of(cls, name: str, summary: pd.DataFrame, arrays: Mapping[str, np.ndarray]) -> Self:
        if "influence" not in arrays:
            raise InputError(f"{name!r} has too few participants for an interval clustered by participant.")
        # The summary's rows come first, before those of classes or of how people vary.
        influence, variance = (arrays[name][..., : len(summary)] for name in ("influence", "prior_variance"))
        return cls(summary, arrays["participants"].tolist(), influence, variance)


def difference(first: Estimates, second: Estimates, same_people: bool, level: float) -> pd.DataFrame:
    """Return the first fit's posterior means minus the second's, with clustered intervals at `level`.

    With `same_people`, an id that occurs in both fits is one person, whose influences on the two fits are
    subtracted and so partly cancel. Otherwise the two groups are treated as independent.
    """
    if not 0 < level < 1:
        raise InputError(f"level is {level!r}, but should lie between 0 and 1.")
    names = first.summary[["nonterminal", "rule"]]
    if not names.equals(second.summary[["nonterminal", "rule"]]):
        raise InputError("The two fits estimate different rules or parameters, so they have no difference.")
    one, other = (pd.DataFrame(each.influence, index=each.participants) for each in (first, second))
    influence = one.sub(other, fill_value=0) if same_people else pd.concat([one, other])
    error = np.sqrt((influence.to_numpy() ** 2).sum(axis=0) + first.prior_variance + second.prior_variance)
    reach = scipy.special.stdtrit(min(len(one), len(other)) - 1, (1 + level) / 2) * error
    gap = first.summary["mean"] - second.summary["mean"]
    means = {"first": first.summary["mean"], "second": second.summary["mean"]}
    return names.assign(**means, difference=gap, clustered_se=error, low=gap - reach, high=gap + reach)
