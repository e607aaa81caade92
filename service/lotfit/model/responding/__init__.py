"""Responding: how does a posterior become answers?"""

from lotfit.errors import InputError
from lotfit.model.responding.average import Average
from lotfit.model.responding.base import Responding
from lotfit.model.responding.ratings import Ratings
from lotfit.model.responding.sample import Sample

RESPONDING: dict[str, type[Responding]] = {kind.name: kind for kind in (Average, Sample, Ratings)}


def responding_for(decision: str, of_ratings: bool) -> str:
    """Name the variant that a setting means, for data that are ratings or not."""
    if of_ratings and decision != Average.name:
        raise InputError(f"--decision {decision} is a model of yes/no answers, but these data are ratings.")
    return Ratings.name if of_ratings else decision
