"""Fill a store with a little of everything, on grammars small enough to keep it small."""

import pandas as pd
import pytest

from lotfit import JobError

FINITE = """
domain 20

fitted Start:
    multiples_of_{n} -> map(n * x, 1..domain)   for n in 2..5
    interval         -> Interval

fixed Interval:
    range(m, n)   for m in 1..10, n in m + 5..m + 10
"""

RECURSIVE = """
domain 20
max_nodes 7

fitted Set:
    union            -> union(Set, Set)         [0.2]
    multiples_of_{n} -> map(n * x, 1..domain)   for n in 1..5
"""

OF_SCENES = """
universe objects
fitted Start:
    {f}_{v}  -> f(x) == v   for f in features, v in values(f)
    largest  -> all(size(y) <= size(x))
    never    -> false
"""

OF_FUNCTIONS = """
universe functions
max_nodes 5

fixed Start:
    wrapped -> wrap(Expr)

fitted Expr:
    plus      -> Expr + Expr
    size      -> size
    letters   -> letters(word)
    first     -> first_of(items)
    const_{c} -> c   for c in 0..1
"""

PRIMITIVES = """
def wrap(number):
    return number % 4


def letters(word):
    return len(word)


def first_of(items):
    return items[0] if items else None
"""
SETS = ["4 8", "3 9 12", "10", "6 7 9", "5 15", "2 16"]
UNSEEN = [5, 10]
QUICK = {"chains": 2, "draws": 20, "warmup": 30, "search_steps": 500, "search_keep": 10}
AWKWARD = 'tab\t, line\n, back\\slash, \\N, "quotes" and θ'


def write_grammars(folder):
    for name, text in {"finite": FINITE, "recursive": RECURSIVE}.items():
        (folder / f"{name}.grammar").write_text(text)
    return folder / "finite.grammar", folder / "recursive.grammar"


def invented_trials(participants=12):
    rows = [
        {
            "participant": f"{person:03}",
            "examples": examples,
            "target": target,
            "response": int((target + (person * target + shown) % 7 // 5) % int(examples.split()[0]) == 0),
            "rt_ms": 400 + person + target / 3,
            "group": AWKWARD if person % 2 else "plain",
            "block": shown // 2,
            "age": 20 + person,
        }
        for person in range(participants)
        for shown, examples in enumerate(SETS)
        for target in range(1 + person % 2, 21, 2)
    ]
    return pd.DataFrame(rows)


def invented_ratings():
    trials = invented_trials(6)
    return trials.assign(response=1 + 4 * trials["response"] + trials.index % 3)


def invented_negatives():
    """Half of the participants saw two of the sets with negative examples."""
    trials = invented_trials(6)
    negatives = trials["examples"].map({"4 8": "6", "10": "15 5"})
    return trials.assign(negatives=negatives.where(trials["participant"] < "003"))


def invented_objects():
    rows = [
        {
            "participant": f"{person:03}",
            "sequence": AWKWARD if person % 2 else "plain",
            "trial": trial,
            "position": position,
            "color": ["red", "blue"][(trial + position) % 2],
            "size": 1 + trial * position % 3,
            "label": (trial + position) % 2 if trial < 4 else None,
            "response": (trial + position + person // 4) % 2 if trial > 1 else None,
        }
        for person in range(6)
        for trial in range(1, 5)
        for position in range(1, 2 + trial % 3)
    ]
    return pd.DataFrame(rows)


def invented_functions():
    """The first trial is only shown, and the last has no label."""
    rows = [
        {
            "participant": f"{person:03}",
            "sequence": AWKWARD if person % 2 else "plain",
            "trial": trial,
            "size": trial + person % 2,
            "word": [AWKWARD, "7", "egg"][trial % 3],
            "items": [3, 1, 2][: trial - 1],
            "label": (trial + person % 2 + 1) % 4 if trial < 4 else None,
            "response": (trial + person % 2 + (person < 4)) % 4 if trial > 1 else None,
        }
        for person in range(6)
        for trial in range(1, 5)
    ]
    return pd.DataFrame(rows)


def invented_things():
    return pd.DataFrame(
        {"name": ["cow", "brown bear", "θ"], "color": ["red", "blue", AWKWARD], "size": [3, 2, 1]}
    )


def fit_things(lab, **settings):
    shares = {"examples": "cow; θ", "target": ["brown bear", "cow"], "proportion": [0.25, 1], "n": 8}
    lab.import_data(pd.DataFrame(shares), "things", things=invented_things())
    return lab.fit("things", "conjunctions", name="of things", **settings, **QUICK)


def fit_functions(lab, folder, **settings):
    lab.import_data(invented_functions(), "functions", inputs="size,word,items", choices="0..3")
    (folder / "sums.grammar").write_text(OF_FUNCTIONS)
    (folder / "sums.py").write_text(PRIMITIVES)
    settings |= {"name": "of functions", "primitives": folder / "sums.py", "lapse": "fit"}
    return lab.fit("functions", folder / "sums.grammar", **settings, **QUICK)


def finish_every_kind_of_job(lab, folder):
    """Needs a worker."""
    finite, recursive = write_grammars(folder)
    counts = pd.DataFrame({"examples": "1 20", "target": [2, 3], "yes": [1, 4], "total": 5})
    lab.import_data(invented_trials(), "trials", domain=20)
    lab.import_data(counts, "counts", domain=20)
    lab.import_data(invented_ratings(), "ratings", domain=20, scale="1..7")
    lab.import_data(invented_negatives(), "negatives", domain=20)
    lab.import_data(invented_objects(), "objects", features="color,size")
    (folder / "scenes.grammar").write_text(OF_SCENES)
    lab.simulate("simulated", finite, weights={"multiples_of_3": 4}, like="trials", random_participants=1)
    trimmed = {"exclude": ["typicality:1"], **QUICK}
    first = lab.fit("simulated", finite, name="finite", lapse="fit", **trimmed)
    second = lab.fit("simulated", recursive, name="recursive", sampler="mh", **trimmed)
    lab.wait([first, second], timeout=300)
    later = [
        first.extend(10, name="extended"),
        second.refine(rounds=1, name="refined"),
        lab.search("trials", recursive, name="search", search_steps=300, search_keep=5),
        lab.compare([first, second], folds=2, name="comparison"),
        lab.recover(finite, like="trials", replicates=2, name="recovery", **QUICK),
        lab.power(first, [10, 40], effect={"interval": 0.1}, name="power"),
        lab.design(
            [first, second],
            sets=2,
            targets=3,
            candidates=counts.assign(examples=SETS[:2])[["examples"]],
            participants=2,
            replicates=2,
            name="design",
        ),
    ]
    later += [
        lab.fit("negatives", finite, name="sampling classes", decision="sample", classes=2, **QUICK),
        lab.fit("negatives", finite, name="varying", vary="lapse", covariate="age", **QUICK),
        lab.fit("ratings", finite, name="of ratings", slope="fit", **QUICK),
        lab.fit("negatives", recursive, name="of negatives", size_exponent=0.5, **QUICK),
        lab.fit(
            "objects",
            folder / "scenes.grammar",
            name="of objects",
            decision="sample",
            guess="exemplar",
            **QUICK,
        ),
        fit_things(lab),
        fit_functions(lab, folder, guess="fit"),
    ]
    lab.wait(later, timeout=300)
    lab.design(later[-1], sets=1, targets=2, name="design of sequences").wait(300)
    first.to_arviz(log_likelihood=True)
    second.predict(UNSEEN)
    # With no noise, no hypothesis of this grammar could have given both 1 and 20.
    with pytest.raises(JobError, match="failed"):
        lab.fit("counts", finite, name="failed", alpha=1, **QUICK).wait(300)
