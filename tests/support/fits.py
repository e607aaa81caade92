"""Small data and fits for tests of the queue."""

import numpy as np
import pandas as pd

_EXAMPLES = ["16", "16 8 2 64", "20 60 80", "15 17 19", "11 33", "7 97"]

TINY = {"grammar": "mixture", "chains": 1, "draws": 10, "warmup": 5}
# Its chain takes hours, so a test can rely on finding it unfinished.
ENDLESS = {"grammar": "mixture", "chains": 1, "draws": 10, "warmup": 10**9}
ENDLESS_SEARCH = {"grammar": "compositional", "search_steps": 10**11, "search_keep": 10}


def trials(participants=12, seed=0):
    rng = np.random.default_rng(seed)
    asked = [range(participants), _EXAMPLES, range(1, 101, 3)]
    frame = pd.MultiIndex.from_product(asked, names=["participant", "examples", "target"]).to_frame(False)
    return frame.assign(response=rng.binomial(1, np.where(frame["target"] % 2, 0.2, 0.5)))


def results_of(fit):
    """Everything that a finished fit has computed."""
    parts = ("draws", "summary", "chains", "predictions", "scores", "coverage", "hypotheses")
    return {part: getattr(fit, part)() for part in parts}


def assert_same_results(fit, expected):
    for part, frame in results_of(fit).items():
        pd.testing.assert_frame_equal(frame, expected[part], check_exact=True, obj=part)
