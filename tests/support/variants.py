"""Data from each kind of model, simulated without lotfit's own code, and small fits to them."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

GRAMMAR = """
domain 20
fitted Start:
    math     -> Math
    interval -> Interval
fitted Math:
    multiples_of_{n} -> map(n * x, 1..domain)   for n in 2..5
fixed Interval:
    range(m, m + 5)   for m in 1..15
"""

TARGETS = np.arange(1, 21)
MEMBERS = np.array(
    [TARGETS % n == 0 for n in range(2, 6)] + [abs(TARGETS - m - 2.5) < 3 for m in range(1, 16)]
)
SETS = [(4, 8), (12,), (10,), (6, 9), (10, 15), (16, 18, 20), (6,), (8, 12)]
NEGATIVES = {(4, 8): (6,), (12,): (9, 14), (10,): (12,)}
# Text that a spreadsheet would run and a browser would obey.
CHILD, FIRST = "<i>child</i>", "=1+1 <b>"

RATING_SD, CHILD_EFFECT, AGE_EFFECT = 0.06, 1.5, -0.8
EXPONENTS = {"size_exponent": 2.0, "prior_exponent": 0.6, "slope": 1.8}
# The smaller class comes first, so that the numbering by size has something to do.
CLASS_MATH, SMALLER_CLASS = (0.85, 0.1), 10

QUICK = {"chains": 2, "draws": 60, "warmup": 60}
# By the name of a fit: its dataset and settings.
FITS = {
    "exponents": ("exponents", dict.fromkeys(EXPONENTS, "fit")),
    "negatives": ("negatives", {}),
    "prior": ("negatives", {"prior": 200}),
    "sample": ("sample", {"decision": "sample"}),
    "ratings": ("ratings", {}),
    "means": ("means", {}),
    "classes": ("classes", {"classes": 2}),
    "sample-classes": ("sample-classes", {"decision": "sample", "classes": 2, "lapse": "fit"}),
    "vary": ("vary", {"vary": ["Start", "lapse"], "covariate": ["age", "group"], "draws": 40}),
    "pooled": ("sample-classes", {}),
}


def posterior(examples, negatives=(), math=0.5, size_exponent=1, prior_exponent=1, alpha=0.9):
    weights = np.r_[np.full(4, math / 4), np.full(15, (1 - math) / 15)] ** prior_exponent
    for each in examples:
        inside = MEMBERS[:, each - 1] / MEMBERS.sum(axis=1) ** size_exponent
        weights = weights * (alpha * inside + (1 - alpha) / 20**size_exponent)
    for each in negatives:
        weights = weights * (alpha * ~MEMBERS[:, each - 1] + (1 - alpha) / 2)
    return weights / weights.sum()


def p_yes(q, lapse=0.1, slope=1):
    q = np.clip(q, 0, 1)
    return (1 - lapse) * q**slope / (q**slope + (1 - q) ** slope) + lapse / 2


@cache
def people(kind):
    """What is true of each participant."""
    rng, count = np.random.default_rng(1), {"means": 1, "ratings": 8, "exponents": 80}.get(kind, 30)
    frame = pd.DataFrame({"age": rng.integers(5, 60, count), "math": 0.5, "lapse": 0.1})
    frame.index = [FIRST, *(f"p{at}" for at in range(1, count))]
    frame["group"] = np.where(np.arange(count) % 5 < 2, CHILD, "adult")
    if "classes" in kind:
        frame["class"] = 1 + (np.arange(count) < SMALLER_CLASS)
        frame["math"] = np.take(CLASS_MATH, frame["class"] - 1)
    if kind == "vary":
        age, z = (frame["age"] - frame["age"].mean()) / frame["age"].std(), rng.normal(size=(2, count))
        frame["math"] = expit(-0.5 + CHILD_EFFECT * (frame["group"] == CHILD) + 0.3 * z[0])
        frame["lapse"] = expit(logit(0.2) + AGE_EFFECT * age + 0.3 * z[1])
    return frame


@cache
def trials(kind):
    """Under sample, the column `held` has the position in MEMBERS of the hypothesis behind each answer."""
    rng, parts = np.random.default_rng(2), []
    exponents = dict(EXPONENTS) if kind == "exponents" else {}
    slope = exponents.pop("slope", 1)
    for at, (name, person) in enumerate(people(kind).iterrows()):
        for examples in SETS:
            denied = NEGATIVES.get(examples, ()) if kind in ("negatives", "sample") and at % 2 else ()
            belief = posterior(examples, denied, person["math"], **exponents)
            held = rng.choice(len(belief), p=belief) if "sample" in kind else -1
            chance = p_yes(belief @ MEMBERS if held < 0 else MEMBERS[held] * 1.0, person["lapse"], slope)
            answers = (rng.random(20) < chance).astype(int)
            if kind in ("ratings", "means"):
                answers = 1 + 6 * rng.normal(chance, RATING_SD).clip(0, 1)
            shown = {"examples": str(list(examples)), "negatives": str(list(denied)), "target": TARGETS}
            own = {"age": person["age"], "group": person["group"], "held": held}
            parts.append(pd.DataFrame({"participant": name, **shown, "response": answers, **own}))
    frame = pd.concat(parts, ignore_index=True)
    return frame[["examples", "target", "response"]] if kind == "means" else frame


class Variants:
    """`variants[name]` is a finished fit of FITS."""

    def __init__(self, lab, folder):
        self._lab, self._fits, self.grammar = lab, {}, folder / "tiny.grammar"
        self.grammar.write_text(GRAMMAR)

    def dataset(self, kind):
        scale = "1..7" if kind in ("ratings", "means") else None
        return self._lab.import_data(trials(kind), f"variant-{kind}", domain=20, scale=scale).name

    def __getitem__(self, name):
        if name not in self._fits:
            kind, settings = FITS[name]
            fit = self._lab.fit(self.dataset(kind), self.grammar, name=f"variant/{name}", **QUICK | settings)
            self._fits[name] = fit.wait(300)
        return self._fits[name]
