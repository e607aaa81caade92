"""Responding: how does a posterior become answers?"""

from lotfit.model.responding.average import Average
from lotfit.model.responding.base import Responding
from lotfit.model.responding.ratings import Ratings
from lotfit.model.responding.sample import Sample

RESPONDING: dict[str, Responding] = {each.name: each for each in (Average(), Sample(), Ratings())}
